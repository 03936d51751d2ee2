"""A kernel is compiled again when, and only when, something that it runs has changed."""

import os
import subprocess
import sys

SCALING = """
from app.kernel.jit import jitable
FACTOR = {}
@jitable
def scaled(x):
    return FACTOR * x
"""
ENTRY = """
from app.kernel.jit import Kernel
from scaling import scaled
def kernel(offset):
    def entry(x):
        return scaled(x) + offset
    return Kernel(entry, "f8")
print([(each.compiled, each(1.0)) for each in (kernel(0), kernel(10))])
"""


def run(folder, scaling):
    folder.mkdir()
    (folder / "scaling.py").write_text(scaling)
    (folder / "entry.py").write_text(ENTRY)
    settings = os.environ | {"NUMBA_CACHE_DIR": str(folder.parent / "cache")}
    command = [sys.executable, folder / "entry.py"]
    return subprocess.check_output(command, env=settings, text=True).strip()


def test_the_cache_goes_by_content_and_not_by_place_or_time(tmp_path):
    assert run(tmp_path / "first", SCALING.format(2)) == "[(False, 2.0), (False, 12.0)]"
    moved = "# a comment\n" + SCALING.format(2)
    assert run(tmp_path / "moved", moved) == "[(True, 2.0), (True, 12.0)]"
    assert run(tmp_path / "retuned", SCALING.format(3)) == "[(False, 3.0), (False, 13.0)]"
