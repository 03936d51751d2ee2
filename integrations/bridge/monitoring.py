"""A bridge's metrics and log."""

import math
import time

import structlog
from prometheus_client import Counter, Gauge

EVENTS = Counter("guardband_bridge_events", "Events, by what became of them.", ["outcome"])
WRITES = Counter("guardband_bridge_writes", "Visits to a device on the server.", ["outcome"])
WAITING = Gauge("guardband_bridge_waiting_uplinks", "Uplinks that the service has yet to answer.")
UNWRITTEN = Gauge("guardband_bridge_waiting_advice", "Devices whose advice awaits its turn.")
CONNECTED = Gauge("guardband_bridge_connected", "1 while the peer answers.", ["peer"])

# Shown from the start, or a rate would miss the first of each.
for _outcome in ["answered", "refused", "dropped", "ignored", "unreadable", "unauthenticated"]:
    EVENTS.labels(_outcome)
for _outcome in ["written", "left_alone", "failed", "lapsed"]:
    WRITES.labels(_outcome)

log = structlog.get_logger("integrations")
_warned_at: dict[str, float] = {}


def warn(trouble: str, **details: object) -> None:
    """Logs each kind of trouble once in ten seconds. The metrics count them all."""
    if time.monotonic() - _warned_at.get(trouble, -math.inf) > 10:
        _warned_at[trouble] = time.monotonic()
        log.warning(trouble, **details)
