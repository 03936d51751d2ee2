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


for command in (demo, paper, admission, channels, osa, iot, lora, lorawan, tsch, load):
    commands.command()(command)


def cli() -> None:
    # End as on Ctrl-C, so that the temporary server and the simulated cells are removed.
    for name in signal.Signals.__members__.keys() & {"SIGTERM", "SIGHUP"}:
        signal.signal(signal.Signals[name], signal.default_int_handler)
    try:
        commands()
    except (GuardbandError, OSError) as error:
        sys.exit(f"guardband-sim: {error}")
