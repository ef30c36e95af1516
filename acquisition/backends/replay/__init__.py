"""Recordings in place of hardware."""
