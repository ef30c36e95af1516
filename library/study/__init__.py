"""Offline work on recordings: training, scoring, and comparing methods."""
