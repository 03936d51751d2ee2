"""The Things Stack 3."""
