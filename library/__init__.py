"""Tells when a bolted joint is working loose."""
