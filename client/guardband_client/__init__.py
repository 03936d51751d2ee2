"""Clients of the guardband service, for network controllers."""

from guardband_client.answers import Admission, Choice, Json, Setting
from guardband_client.clients import AsyncClient, Client
from guardband_client.errors import GuardbandError, Refused, Unavailable
from guardband_client.fields import Uplink
from guardband_client.operations import BATCH_LIMIT, path

__all__ = [
    "BATCH_LIMIT",
    "Admission",
    "AsyncClient",
    "Choice",
    "Client",
    "GuardbandError",
    "Json",
    "Refused",
    "Setting",
    "Unavailable",
    "Uplink",
    "path",
]
