"""`guardband-sim`."""

import signal
import sys

import typer

from guardband_client import GuardbandError
from simulator_client.admission.admission_command import admission
from simulator_client.admission.paper_command import paper
from simulator_client.channels.channels_command import channels
from simulator_client.channels.osa_command import osa
from simulator_client.channels.tsch_command import tsch
from simulator_client.demo import demo
from simulator_client.iot.command import iot
from simulator_client.load.command import load
from simulator_client.lora.command import lora
from simulator_client.lorawan.command import lorawan

commands = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)


@commands.callback()
def overview() -> None:
    """Drive a guardband server with simulated traffic, and report what it learned."""


# One line per command: commands.command("name")(function)
commands.command("demo")(demo)
commands.command("paper")(paper)
commands.command("admission")(admission)
commands.command("channels")(channels)
commands.command("osa")(osa)
commands.command("iot")(iot)
commands.command("lora")(lora)
commands.command("lorawan")(lorawan)
commands.command("tsch")(tsch)
commands.command("load")(load)


def cli() -> None:
    # End as on Ctrl-C, so that the temporary server and the simulated cells are removed.
    for name in signal.Signals.__members__.keys() & {"SIGTERM", "SIGHUP"}:
        signal.signal(signal.Signals[name], signal.default_int_handler)
    try:
        commands()
    except (GuardbandError, OSError) as error:
        sys.exit(f"guardband-sim: {error}")
