"""`guardband bridge`. Each command imports what it needs: some of that is an extra."""

import logging
import ssl
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from importlib.resources import files
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from platformdirs import user_state_path

if TYPE_CHECKING:
    import httpx

    from integrations.bridge.process import Feed
    from integrations.bridge.steering import NetworkServer

_TOPICS = {"chirpstack": "application/+/device/+/event/up", "things-stack": "v3/+/devices/+/up"}
_EXTRAS = {"paho": "paho-mqtt", "chirpstack_api": "chirpstack-api", "grpc": "chirpstack-api"}
_SECRET_CHARACTERS = 16
_DATA_DIR = user_state_path("guardband")

commands = typer.Typer(help="Connect a LoRaWAN network server.", no_args_is_help=True)

Text = str | None


def _option(name: str, text: str, **more: Any) -> Any:
    return typer.Option(envvar=f"GUARDBAND_{name}", help=text, **more)


@commands.command("things-stack", help="Advise the devices of The Things Stack.")
@commands.command("chirpstack", help="Advise the devices of ChirpStack 4.")
def bridge(
    context: typer.Context,
    network: Annotated[Text, _option("NETWORK", "A network with a lorawan-* preset.")] = None,
    url: Annotated[str, _option("URL", "The service.")] = "http://127.0.0.1:8000",
    api_key: Annotated[Text, _option("API_KEY", "A controller key of the service.")] = None,
    mqtt: Annotated[Text, _option("MQTT", "Take events from mqtt(s)://USER@HOST:PORT.")] = None,
    mqtt_password: Annotated[Text, _option("MQTT_PASSWORD", "That user's.")] = None,
    mqtt_ca: Annotated[
        Path | None, _option("MQTT_CA", "The broker's authority, as PEM.", exists=True)
    ] = None,
    mqtt_cert: Annotated[
        Path | None, _option("MQTT_CERT", "A client certificate and its key, as PEM.", exists=True)
    ] = None,
    topic: Annotated[Text, _option("TOPIC", "Default: the uplinks of every application.")] = None,
    webhook: Annotated[Text, _option("WEBHOOK", "Take events posted to HOST:PORT.")] = None,
    webhook_secret: Annotated[Text, _option("WEBHOOK_SECRET", "Their bearer token.")] = None,
    server: Annotated[Text, _option("SERVER", "The network server's API, as a URL.")] = None,
    server_key: Annotated[Text, _option("SERVER_KEY", "An API key of the network server.")] = None,
    apply: Annotated[bool, typer.Option("--apply", help="Write advice. Default: shadow.")] = False,
    hand_back: Annotated[
        list[str] | None,
        typer.Option(
            metavar="APPLICATION", help="Return its devices to the server's ADR, and end."
        ),
    ] = None,
    metrics: Annotated[Text, _option("METRICS", "Serve metrics on HOST:PORT.")] = None,
    data_dir: Annotated[
        Path, _option("DATA_DIR", "For The Things Stack: the list of devices to hand back.")
    ] = _DATA_DIR,
) -> None:
    import asyncio

    from prometheus_client import start_http_server

    from guardband_client import GuardbandError
    from integrations.bridge import process

    kind = str(context.info_name)
    logging.getLogger("integrations").setLevel(logging.INFO)
    try:
        if hand_back:
            asyncio.run(process.hand_back(_server(kind, server, server_key, data_dir), hand_back))
            return
        if not network:
            raise typer.BadParameter("name the network to advise", param_hint="--network")
        _url(url, "--url", "http")
        _key(api_key, "--api-key", least=0)
        if mqtt and not webhook:
            feed = _mqtt(mqtt, mqtt_password, mqtt_ca, mqtt_cert, topic or _TOPICS[kind], network)
        elif webhook and not mqtt:
            feed = _webhook(webhook, webhook_secret)
        else:
            raise typer.BadParameter("give one of --mqtt and --webhook")
        connect = _server(kind, server, server_key, data_dir) if apply else None
        if metrics:
            host, port = _address(metrics, "--metrics")
            start_http_server(port, host)
        asyncio.run(process.bridge(url, api_key, network, feed, connect))
    except ModuleNotFoundError as error:
        if not (package := _EXTRAS.get(str(error.name).partition(".")[0])):
            raise
        sys.exit(f"guardband: this needs the extra `{kind}`: pip install {package}")
    except GuardbandError as error:
        sys.exit(f"guardband: {error}")


@commands.command()
def plugin() -> None:
    """Print the ADR plugin for ChirpStack."""
    print(files("integrations.chirpstack").joinpath("adr_plugin.js").read_text(), end="")


def _server(kind: str, url: Text, key: Text, data_dir: Path) -> Callable[[], "NetworkServer"]:
    api, authorization = _url(url or "", "--server", "http"), _key(key, "--server-key", least=1)
    if kind == "chirpstack":
        from integrations.chirpstack.server import ChirpStack

        return partial(ChirpStack, api, authorization)
    from integrations.things_stack.server import ThingsStack

    return partial(ThingsStack, api, authorization, data_dir)


def _mqtt(
    url: str, password: Text, ca: Path | None, cert: Path | None, topic: str, network_id: str
) -> "Feed":
    from integrations.bridge.mqtt import is_filter, subscription

    broker, tls = _url(url, "--mqtt", "mqtt"), None
    if password and not broker.username:
        raise typer.BadParameter("a password needs a user: mqtt://USER@HOST", param_hint="--mqtt")
    if not is_filter(topic):
        raise typer.BadParameter("+ and # must be whole levels, and # last", param_hint="--topic")
    if broker.scheme == "mqtts":
        tls = ssl.create_default_context(cafile=ca)
        if cert:
            tls.load_cert_chain(cert)
    elif ca or cert:
        raise typer.BadParameter("certificates need mqtts://", param_hint="--mqtt")
    return lambda take: subscription(take, broker, password, tls, topic, network_id)


def _webhook(address: str, secret: Text) -> "Feed":
    from integrations.bridge.webhook import listener

    host, port = _address(address, "--webhook")
    authorization = _key(secret, "--webhook-secret", least=_SECRET_CHARACTERS)
    return lambda take: listener(take, host, port, authorization)


def _key(key: Text, option: str, least: int) -> str:
    """As an Authorization header. No error here or below quotes its input, which may be secret."""
    from guardband_client.connection import bearer

    try:
        if len((key or "").strip()) < least:
            raise ValueError(f"it is needed, with {least} or more characters")
        return bearer(key or "")
    except ValueError as error:
        raise typer.BadParameter(str(error), param_hint=option) from None


def _url(text: str, option: str, scheme: str) -> "httpx.URL":
    import httpx

    with suppress(httpx.InvalidURL):
        url = httpx.URL(text)
        if url.scheme in (scheme, f"{scheme}s") and url.host and (url.port or 0) < 2**16:
            return url
    raise typer.BadParameter(
        f"it should be {scheme}://HOST:PORT or {scheme}s://", param_hint=option
    )


def _address(text: str, option: str) -> tuple[str, int]:
    host, _, port = text.rpartition(":")
    if not (port.isdecimal() and 0 < int(port) < 2**16):
        raise typer.BadParameter("it should be HOST:PORT, or a port of loopback", param_hint=option)
    return host.strip("[]") or "127.0.0.1", int(port)
