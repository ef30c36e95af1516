"""Natural frequencies and damping from spectra: fitting, finding and tracking modes.

Unless its comment derives it, a number in this package was chosen on simulated and measured
records, and the comment says what it trades off.
"""
