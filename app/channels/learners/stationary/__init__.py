"""Learners for channels that never change, or change at will."""
