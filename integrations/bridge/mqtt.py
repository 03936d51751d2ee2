"""Events from an MQTT broker. Paho's own thread keeps the connection, and makes it again."""

import asyncio
import hashlib
import re
import ssl
import sys
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from typing import Any

import httpx
from paho.mqtt.client import Client, MQTTMessage
from paho.mqtt.enums import CallbackAPIVersion
from paho.mqtt.reasoncodes import ReasonCode

from integrations.bridge.monitoring import CONNECTED, log, warn


def is_filter(topic: str) -> bool:
    """Paho would find out in its thread, and that would end it."""
    return bool(re.fullmatch(r"((\+|[^/+#]*)/)*(\+|#|[^/+#]*)", topic))


@asynccontextmanager
async def subscription(
    take: Callable[[bytes], object],
    broker: httpx.URL,
    password: str | None,
    tls: ssl.SSLContext | None,
    topic: str,
    network_id: str,
) -> AsyncIterator[None]:
    loop, connected = asyncio.get_running_loop(), CONNECTED.labels("broker")

    def on_connect(_: Client, __: Any, flags: Any, reason: ReasonCode, properties: Any) -> None:
        if reason.is_failure:
            warn("the broker refused the connection", cause=str(reason))
        else:
            client.subscribe(topic, qos=1)

    def on_subscribe(_: Client, __: Any, mid: int, reasons: list[ReasonCode], more: Any) -> None:
        if reasons[0].is_failure:
            warn("the broker refused the subscription", topic=topic)
        else:
            connected.set(1)
            log.info("subscribed", broker=broker.host, topic=topic)

    def on_disconnect(_: Client, __: Any, flags: Any, reason: ReasonCode, properties: Any) -> None:
        connected.set(0)
        if reason.is_failure:
            warn("the connection to the broker was lost", broker=broker.host)

    def on_message(_: Client, __: Any, message: MQTTMessage) -> None:
        loop.call_soon_threadsafe(take, bytes(message.payload))

    def on_connect_fail(_: Client, __: Any) -> None:
        # Paho calls this while it handles the error, and doesn't pass it.
        warn("the broker can't be reached", broker=broker.host, cause=str(sys.exception()))

    # The same id at each start, so that the broker keeps events of QoS 1 while the bridge is away.
    # Every broker takes 23 letters and digits.
    client_id = "guardband" + hashlib.sha256(f"{network_id}/{topic}".encode()).hexdigest()[:14]
    client = Client(CallbackAPIVersion.VERSION2, client_id, clean_session=False)
    client.on_connect, client.on_subscribe = on_connect, on_subscribe
    client.on_disconnect, client.on_connect_fail = on_disconnect, on_connect_fail
    client.on_message = on_message
    if broker.username:
        client.username_pw_set(broker.username, password or broker.password or None)
    if tls:
        client.tls_set_context(tls)
    client.reconnect_delay_set(1, 8)
    client.connect_async(broker.host, broker.port or (8883 if tls else 1883), keepalive=20)
    client.loop_start()
    try:
        yield
    finally:
        client.disconnect()
        await asyncio.to_thread(client.loop_stop)
