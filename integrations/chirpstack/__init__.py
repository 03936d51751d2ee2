"""ChirpStack 4."""
