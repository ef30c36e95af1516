"""Plots on Matplotlib axes, for notebooks, for `boltwatch inspect` and for the report."""
