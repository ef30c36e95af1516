"""Backbones: how a mode's frequency and damping follow its amplitude."""
