"""The peers' regret on our scenarios, with the same luck. They are slow, so runs are cached."""

import hashlib
import subprocess
import tempfile
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.peers.environment import REQUIREMENTS, ROOT, peers_python
from simulator_client.arrays import Floats
from simulator_client.channels.scenarios import Arms, Scenario
from simulator_client.channels.spectrum import Spectrum

PEERS = (
    "River Thompson",
    "River BayesUCB",
    "SMPyBandits klUCBPlus",
    "SMPyBandits DiscountedThompson",
    "SMPyBandits GLR",
)

_CACHE = ROOT / "results" / "peers"
_POLICIES = Path(__file__).with_name("policies.py")


def peer_regrets(scenario: Scenario, seed: int = 1) -> dict[str, Floats]:
    """For each peer, `Scenario.regret` by device."""
    return {peer: peer_regret(peer, scenario, seed) for peer in PEERS}


def peer_regret(peer: str, scenario: Scenario, seed: int = 1) -> Floats:
    return scenario.regret(_choices(peer, delivery=scenario.delivery, luck=scenario.luck(seed)))


def mc_top_m_regret(spectrum: Spectrum) -> Floats:
    """`Spectrum.regret` by run, for SMPyBandits' MCTopM."""
    arms = _choices("SMPyBandits MCTopM", free=spectrum.free, players=np.array(spectrum.players))
    return spectrum.regret(arms)


def _choices(peer: str, **arrays: Any) -> Arms:
    digest = hashlib.sha256(peer.encode() + REQUIREMENTS.read_bytes() + _POLICIES.read_bytes())
    for array in arrays.values():
        digest.update(repr(array.shape).encode() + array.tobytes())
    cached = _CACHE / f"{digest.hexdigest()[:24]}.npy"
    if not cached.exists():
        _CACHE.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=_CACHE) as folder:
            source, target = Path(folder, "arrays.npz"), Path(folder, "choices.npy")
            np.savez(source, **arrays)
            command = [str(peers_python()), "-P", str(_POLICIES), peer, str(source), str(target)]
            run = subprocess.run(command, capture_output=True, text=True)  # SMPyBandits prints
            if run.returncode:
                raise RuntimeError(f"{peer} failed:\n{run.stderr[-2000:]}")
            target.replace(cached)
    arms: Arms = np.load(cached)
    return arms
