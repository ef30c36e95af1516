"""Gaussian processes of the transmissibility, over frequency and level."""
