"""What connects real controllers to the service."""
