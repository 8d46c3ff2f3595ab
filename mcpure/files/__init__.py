"""Logged episodes and stored results."""
