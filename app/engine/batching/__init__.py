"""Gathering requests into batches, and storing each batch exactly once."""
