"""Work on the store that no request waits for."""
