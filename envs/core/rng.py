"""Random generators that compiled code can carry, one for each game of a batch.

The generator is SplitMix64 (Steele, Lea and Flood, 2014): a counter passed through a hash.
"""

from collections.abc import Iterable
from typing import Any

import numpy as np

from ...common.errors import UsageError
from ..jit.compiled import compiled_as, inline, kernel
from ..jit.primitives import LOW_BITS, count_bits, load_word, record_dtype

Rng = Any  # one record of an array of RNG_DTYPE
RNG_DTYPE = record_dtype({"counter": np.uint64})

_STRIDE = np.uint64(0x9E3779B97F4A7C15)
_SEVEN_BYTES = 2**56 - 1


@inline
def _mix(bits: Any) -> Any:
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


def _advance(rng: Rng) -> Any:
    rng.counter += _STRIDE
    return _mix(rng.counter)


@compiled_as(_advance)
def random_bits(rng: Rng) -> Any:
    """64 uniform bits."""
    with np.errstate(over="ignore"):  # which compiled code neither has nor needs
        return _advance(rng)


@inline
def random_below(rng: Rng, limit: int) -> int:
    """A uniform whole number in `0..limit - 1`.

    Args:
        rng: The generator that a method of `Rules` was given.
        limit: How many numbers there are to choose from, which must be far below 2**32.
    """
    return int(np.int64(random_bits(rng) >> np.uint64(32)) * limit >> 32)


@inline
def random_fraction(rng: Rng) -> float:
    """A uniform number in [0, 1)."""
    return float(random_bits(rng) >> np.uint64(11)) * 2.0**-53


@inline
def random_choice(rng: Rng, mask: np.ndarray) -> int:
    """The index of a uniformly chosen 1 in an int8 mask of 0s and 1s; 0 if there is none."""
    first, entries = 0, eight_entries(mask, 0)
    count = count_bits(entries) if len(mask) <= 8 else count_marked(mask)
    if count == 0:
        return 0
    skip = random_below(rng, count)
    while skip >= count_bits(entries):
        first, skip = first + 8, skip - count_bits(entries)
        entries = eight_entries(mask, first)
    return first + nth_marked(entries, skip)


@inline
def nth_marked(entries: int, skip: int) -> int:
    """Which of a word's bytes, each 0 or 1, holds the 1 that has `skip` others below it."""
    # Each byte of the product counts the 1s up to it; adding 127 - skip sets its top bit once
    # that count exceeds `skip`. The top byte's answer is known, and leaving it out keeps the
    # numbers positive.
    counts = (int(entries) * LOW_BITS) & _SEVEN_BYTES
    return 7 - count_bits((counts + (127 - skip) * (LOW_BITS >> 8)) >> 7 & LOW_BITS)


@inline
def count_marked(mask: np.ndarray) -> int:
    count = 0
    for first in range(0, len(mask), 8):
        count += count_bits(eight_entries(mask, first))
    return count


@inline
def eight_entries(mask: np.ndarray, first: int) -> int:
    """As `load_word`, with zeros beyond the end."""
    if first + 8 <= len(mask):
        return load_word(mask, first)
    entries = 0
    for place in range(len(mask) - first):
        entries |= (int(mask[first + place]) & 255) << (8 * place)
    return entries


def make_rngs(seeds: Iterable[int], stream: int = 0) -> np.ndarray:
    """One generator a seed. Neighbouring seeds, and the streams of one seed, are unrelated."""
    words = np.array([int(seed) % 2**64 for seed in seeds], np.uint64)
    return _mix(_mix(words + _STRIDE) + np.uint64(stream)).view(RNG_DTYPE)


def checked_rngs(rngs: Any, count: int) -> np.ndarray:
    """A user's generators, as kernels take them."""
    if not isinstance(rngs, np.ndarray) or rngs.dtype != RNG_DTYPE or rngs.shape != (count,):
        raise UsageError(f"expected {count} generators, such as a turn's rngs, not {rngs!r:.80}")
    return rngs if rngs.flags.carray else rngs.copy()


def split_rngs(rngs: np.ndarray, games: np.ndarray) -> np.ndarray:
    """A new generator from each of `rngs[games]`: however much it is used, they advance by one."""
    children = np.empty(len(games), RNG_DTYPE)
    _split(rngs, games, children)
    return children


def random_fractions(rngs: np.ndarray, count: int) -> np.ndarray:
    """`[generators, count]`, uniform in [0, 1)."""
    fractions = np.empty((len(rngs), count))
    _fill(rngs, fractions)
    return fractions


@kernel
def _fill(rngs: np.ndarray, fractions: np.ndarray) -> None:
    for row in range(len(fractions)):
        for place in range(fractions.shape[1]):
            fractions[row, place] = random_fraction(rngs[row])


@kernel
def _split(rngs: np.ndarray, games: np.ndarray, children: np.ndarray) -> None:
    for row in range(len(games)):
        children[row].counter = random_bits(rngs[games[row]])
