"""Serving networks and their devices."""
