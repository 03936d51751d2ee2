"""Random draws from a stream whose whole state is one float, `rng[0]`, kept in each record.

numpy's generators take microseconds to restore, which is more than a decision takes.
"""

import math
import secrets

from xxhash import xxh3_64_intdigest

from app.kernel.jit import Floats, jitable

_WORD = 0xFFFFFFFF


def fresh_counter() -> float:
    """A random start for a counter. Floats count exactly for 2^52 steps from there."""
    return float(secrets.randbits(52) + 1)


def stream_start(seed: int | None, name: str = "") -> float:
    if seed is None:
        return fresh_counter()
    return float(xxh3_64_intdigest(f"{seed}:{name}".encode()) >> 12)


@jitable
def _scramble(word: int) -> int:
    # Multipliers below 2^31 keep each product inside a signed 64-bit integer.
    word = ((word ^ (word >> 16)) * 0x21F0AAAD) & _WORD
    word = ((word ^ (word >> 15)) * 0x735A2D97) & _WORD
    return word ^ (word >> 15)


@jitable
def uniform(rng: Floats) -> float:
    """Strictly between 0 and 1."""
    count = int(rng[0]) + 1
    rng[0] = count
    return (_scramble(_scramble(count & _WORD) ^ (count >> 32)) + 0.5) / 4294967296.0


@jitable
def normal(rng: Floats) -> float:
    """Marsaglia's polar method."""
    while True:
        x, y = 2 * uniform(rng) - 1, 2 * uniform(rng) - 1
        radius = x * x + y * y
        if radius < 1:
            return x * math.sqrt(-2 * math.log(radius) / radius)


@jitable
def gamma(rng: Floats, shape: float) -> float:
    """Marsaglia and Tsang (2000)."""
    if shape == 1:
        return -math.log(uniform(rng))
    scale = 1.0
    if shape < 1:
        scale = math.exp(math.log(uniform(rng)) / shape)
        shape += 1
    d = shape - 1 / 3
    c = 1 / math.sqrt(9 * d)
    while True:
        x = normal(rng)
        root = 1 + c * x
        if root > 0:
            v, u, square = root * root * root, uniform(rng), x * x
            if u < 1 - 0.0331 * square * square or math.log(u) < square / 2 + d * (
                1 - v + math.log(v)
            ):
                return d * v * scale


@jitable
def beta(rng: Floats, a: float, b: float) -> float:
    x = gamma(rng, a)
    return x / (x + gamma(rng, b) + 1e-300)
