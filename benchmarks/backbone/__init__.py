"""Backbones of ring-downs whose laws are known."""
