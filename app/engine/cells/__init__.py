"""Serving cells."""
