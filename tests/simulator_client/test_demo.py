import re
import signal
import subprocess
import sys
from functools import partial

from typer.testing import CliRunner

from benchmarks.servers import wait_for
from simulator_client.cli import commands


def test_the_demo_shows_each_learner_beside_the_baselines(client):
    output = (
        CliRunner().invoke(commands, ["demo", "--decisions", "300", "--url", client.url]).output
    )
    for policy in ("complete sharing", "imaq", "fitted", "optimal guard"):
        assert re.search(rf"{policy} +0\.\d+ .*% .*% +\d+", output)
    assert re.search(r"by formula +0\.1322 +- +15\.08% +1\.01% +18", output)
    blind, learned = re.findall(r"(?:blind hopping|adaptive) +([\d.]+)%", output)
    assert float(learned) > float(blind) + 10


def test_watching_keeps_traffic_running_and_leaves_nothing_behind(client):
    program = "from simulator_client.cli import cli; cli()"
    command = [sys.executable, "-c", program, "demo", "--watch", "--url", client.url]
    # A shell's background job ignores SIGINT, and so would the demo if pytest ran as one.
    as_in_a_terminal = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, text=True, preexec_fn=as_in_a_terminal
    ) as demo:
        try:
            assert demo.stdout.readline() == f"Dashboard: {client.url}/\n"
            cell_id = demo.stdout.readline().split()[-1]
            wait_for(lambda: client.get("cells", cell_id)["decisions"] > 50)
        finally:
            demo.send_signal(signal.SIGINT)
        assert demo.wait() == 0
    assert cell_id not in [row["id"] for row in client.rows("cells")]
