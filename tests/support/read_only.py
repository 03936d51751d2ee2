import os
import subprocess
from contextlib import contextmanager

import pytest


@contextmanager
def read_only(folder):
    """Root pays no heed to permissions, so it gets a read-only mount."""
    if os.geteuid():
        begin, end = ["chmod", "-R", "a-w", folder], ["chmod", "-R", "u+w", folder]
    else:
        begin, end = ["mount", "--bind", "-o", "ro", folder, folder], ["umount", "--lazy", folder]
    if subprocess.run(begin).returncode:
        pytest.skip("this root may not mount")
    try:
        yield
    finally:
        subprocess.run(end, check=True)
