"""Puts a configuration file into force, in the same way at a start and at a reload."""
