"""Forwards the files of an existing logger to a running service."""
