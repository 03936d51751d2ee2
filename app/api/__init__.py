"""The HTTP routes, their models, and what stands before them: no decision logic."""
