"""Learners for channels that change now and then."""
