"""Publishes health to an MQTT broker."""
