"""Every device learner, by the name that a network's `algorithm` gives it."""

from app.channels.learner import Learner
from app.channels.learners.adaptive.learner import ADAPTIVE
from app.channels.learners.link.learner import LINK
from app.channels.learners.lorawan.learner import LORAWAN
from app.channels.learners.multi_player.coordinated import COORDINATED
from app.channels.learners.multi_player.mc_top_n import MC_TOP_N
from app.channels.learners.multi_player.musical_chairs import MUSICAL_CHAIRS
from app.channels.learners.stationary.exp3 import EXP3
from app.channels.learners.stationary.kl_ucb import KL_UCB
from app.channels.learners.stationary.successive_elimination import SUCCESSIVE_ELIMINATION
from app.channels.learners.stationary.thompson import THOMPSON
from app.channels.learners.stationary.ucb import UCB
from app.channels.learners.stationary.uniform import RANDOM
from app.channels.learners.switching.sts import STS
from app.channels.learners.switching.stsba import STSBA
from app.channels.learners.switching.sw_ucb import SW_UCB
from app.channels.step import step_kernel

DEFAULT = "adaptive"

LEARNERS: dict[str, Learner] = {
    "adaptive": ADAPTIVE,
    "thompson": THOMPSON,
    "ucb": UCB,
    "kl-ucb": KL_UCB,
    "exp3": EXP3,
    "successive-elimination": SUCCESSIVE_ELIMINATION,
    "sw-ucb": SW_UCB,
    "sts": STS,
    "stsba": STSBA,
    "musical-chairs": MUSICAL_CHAIRS,
    "mc-top-n": MC_TOP_N,
    "coordinated": COORDINATED,
    "random": RANDOM,
}

# On a preset, an algorithm may stand for a learner that knows the preset's structure.
_ON_PRESET: dict[tuple[str, str | None], str] = {("adaptive", "lora-eu868"): "link"}
ALGORITHMS = LEARNERS | {"lorawan": LORAWAN}  # which goes only with its presets
EVERY_LEARNER = ALGORITHMS | {"link": LINK}

STEPS = {name: step_kernel(learner) for name, learner in EVERY_LEARNER.items()}


def learner_name(algorithm: str, preset: str | None) -> str:
    return _ON_PRESET.get((algorithm, preset), algorithm)
