"""Learners for devices that send in common slots."""
