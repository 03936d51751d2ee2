"""A simulator that drives the service through the client."""

from guardband_client import Admission, Choice, Client, GuardbandError, Refused, Unavailable

__all__ = ["Admission", "Choice", "Client", "GuardbandError", "Refused", "Unavailable"]
