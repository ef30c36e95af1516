"""Bands around the modes, and the choice of those that tell most."""
