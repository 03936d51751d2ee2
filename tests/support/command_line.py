import os
import subprocess
import sys

from simulator_client.server import free_port


def guardband(*arguments, succeeds=True, cwd=None, **settings):
    """What the command printed."""
    command = [sys.executable, "-m", "app", *map(str, arguments)]
    run = subprocess.run(
        command, capture_output=True, text=True, timeout=200, cwd=cwd, env=os.environ | settings
    )
    assert (run.returncode == 0) == succeeds, run.stderr
    assert "Traceback" not in run.stderr
    return run.stdout + run.stderr


def refusal(*options):
    return guardband("serve", "--port", free_port(), *options, succeeds=False)
