"""Serves health over OPC UA."""
