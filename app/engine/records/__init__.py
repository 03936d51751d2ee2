"""What is stored: its keys, its formats, and their upgrades."""
