"""Modes with their shapes and uncertainties, from records alone."""
