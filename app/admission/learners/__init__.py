"""The policies that a cell can follow."""
