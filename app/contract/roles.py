"""What an API key may be for."""

ADMIN, CONTROLLER, READER = "admin", "controller", "read-only"
