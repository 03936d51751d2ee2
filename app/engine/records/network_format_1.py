"""Devices, pools and boards as the first release stored them. Nothing here may follow live code.

A device, in float64: the stamp, a header, the next decision id, the random stream, the time last
seen, plays per arm, acks per arm. Then in float32: 16 decisions (age, arm, note), the learner's
own numbers, and its row for each arm.

A pool's chunk, in float64: the latest `at`, the learner's own numbers, then a row for each arm
that starts with four counts. A board: each arm's holder, then each arm's draw.
"""

import struct
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from app.channels.state import Fields

Numbers = NDArray[Any]
Named = dict[str, Any]

_HEADER = struct.Struct("<8xHHI")  # format, arms, own numbers; in a chunk: format, nonce, words


def _named(numbers: Numbers, names: str) -> Named:
    return dict(zip(names.split(), numbers.T, strict=True))


def _tally(numbers: Numbers) -> Named:
    return {"trials": numbers[..., 0], "successes": numbers[..., 1]}


def _votes(own: Numbers) -> Named:
    return {"hazard": own[:6], "strength": own[6:14], "centre": own[14:19], "recall": own[19:22]}


def _adaptive(own: Numbers, rows: Numbers) -> Fields:
    names = "level_weight level_sum shocks level_expected since_shock last_arm"
    runs = _named(rows[:, :4], "old_plays old_acks new_plays new_acks")
    weights = {"run_weights": rows[:, 4:].reshape(-1, 6, 2)}
    return Fields({"votes": _votes(own)} | _named(own[22:28], names), runs | weights)


def _link(own: Numbers, rows: Numbers) -> Fields:
    state = {"votes": own[:12], "path_loss": rows[:30, :12].T}
    return Fields(state, _named(rows[:, 12:14], "recent_plays residual"))


def _window(own: Numbers, rows: Numbers) -> Fields:
    own = np.pad(own, (0, len(own) % 2))
    plays = np.zeros(len(own), [("arm", "<i2"), ("made", "?"), ("ack", "?")])
    plays["arm"], plays["made"], plays["ack"] = np.maximum(own // 2 - 1, 0), own > 0, own % 2
    return Fields({}, {}, plays.tobytes())


def _experts(own: Numbers, rows: Numbers) -> Fields:
    return Fields({"weights": own}, {"seen": _tally(rows.reshape(-1, 32, 2))})


# For each learner that kept more than counts: the numbers in a row, and their names.
_DEVICES: dict[str, tuple[int, Callable[[Numbers, Numbers], Fields]]] = {
    "adaptive": (16, _adaptive),
    "link": (16, _link),
    "sw-ucb": (0, _window),
    "sts": (64, _experts),
    "stsba": (64, _experts),
    "coordinated": (0, lambda own, rows: Fields(_named(own, "lead"), {})),
    "exp3": (
        3,
        lambda own, rows: Fields({}, {"unadvised": _tally(rows), "log_weight": rows[:, 2]}),
    ),
    "successive-elimination": (
        1,
        lambda own, rows: Fields(_named(own, "next_turn"), _named(rows, "dropped")),
    ),
    "musical-chairs": (
        2,
        lambda own, rows: Fields(
            {"collisions": _tally(own)} | _named(own[2:], "explored players arm seated"),
            {"vacancies": _tally(rows)},
        ),
    ),
    "mc-top-n": (
        3,
        lambda own, rows: Fields(
            {"arm": own[0], "standing": own[1] == 1, "seated": own[1] == 2},
            {"vacancies": _tally(rows), "previous_index": rows[:, 2]},
        ),
    ),
}


def device(record: bytes, algorithm: str) -> tuple[str, Fields]:
    """The learner whose state it is, and version 1 of that state."""
    _, arms, owned = _HEADER.unpack_from(record)
    width, _ = _DEVICES.get(algorithm, (0, None))
    words = np.frombuffer(record, "<f8")
    narrow = np.frombuffer(record, "<f4", offset=8 * (5 + 2 * arms))
    if len(narrow) - (48 + owned + arms * width) not in (0, 1):
        raise ValueError("wrong size")
    own, rows = narrow[48:][:owned], narrow[48 + owned :][: arms * width].reshape(arms, width)
    learner = "link" if algorithm == "adaptive" and own[28] > 0 else algorithm
    fields = _DEVICES[learner][1](own, rows) if learner in _DEVICES else Fields({}, {})

    age, arm, note = narrow[:48].reshape(16, 3).T
    order = np.argsort(np.where(age > 0, age, np.inf))
    age, arm, note = age[order].astype(np.int64), arm[order], note[order]
    decisions = {
        "serial": (int(words[2]) - age) % 2**32,
        "note": note,
        "arm": np.where(arm < 0, -1 - arm, arm),
        "made": age > 0,
        "answered": (age > 0) & (arm < 0),
    }
    fields.own.update(_named(words[2:5], "next_decision rng seen_at"), decisions=decisions)
    fields.arms.update(plays=words[5:][:arms], acks=words[5 + arms :][:arms])
    fields.arms.update(reported_minute=words[4] // 60)  # the most that is known
    return learner, fields


def chunk_size(stored: bytes, start: int) -> int:
    return int(_HEADER.size + 8 * _HEADER.unpack_from(stored, start)[2])


def pool(chunk: bytes, algorithm: str, channels: Sequence[int | str]) -> tuple[str, Fields]:
    words = np.frombuffer(chunk, "<f8", offset=_HEADER.size)
    owned, width = {"adaptive": (29, 9), "coordinated": (2, 3)}.get(algorithm, (0, 0))
    own, rows = words[1:][:owned], words[1 + owned :].reshape(-1, 4 + width)
    state, arms = (
        {"updated_at": words[0]},
        _named(rows[:, :4], "plays acks recent_plays recent_acks"),
    )
    arms |= _named(rows[:, 2:4], "run_plays run_acks") | {"reported_at": words[0]}
    if algorithm == "coordinated":
        state |= _named(own, "given given_value")
        arms |= _named(rows[:, 4:], "acked lost reached")
    elif algorithm == "adaptive":
        names = "level_weight level_sum shocks devices cusum crowding_weight crowding_sum"
        learned = _named(own[22:], names)
        # Both models voted in the same places. Where both may have, neither's votes are kept.
        if "SF12-14dBm" not in channels:
            state["votes"] = _votes(own)
        elif learned["level_weight"] == 0:
            return "link", Fields(state | {"votes": own[:12]}, arms)
        state |= learned
        names = "mean_weight mean_sum late_weight late_sum extra_memory choices"
        arms |= _named(rows[:, 4:], f"{names} load_weight load_share load_acks")
    return algorithm, Fields(state, arms)


def board(chunk: bytes) -> Named:
    return _named(np.frombuffer(chunk, "<f8", offset=_HEADER.size).reshape(2, -1).T, "holder draw")
