import numpy as np
import pytest

from gridplay.envs.core.batch import random_actions
from gridplay.envs.core.rng import RNG_DTYPE, make_rngs, random_below, random_bits, random_choice


def test_the_generator_is_splitmix64():
    rng = np.zeros(1, RNG_DTYPE)[0]
    assert [random_bits(rng) for _ in range(2)] == [0xE220A8397B1DCDAF, 0x6E789E6AA1B965F4]


@pytest.mark.parametrize("length", [1, 4, 7, 8, 9, 16, 41, 225])
def test_a_random_choice_is_the_drawn_one_of_the_marked(length):
    density = np.linspace(0, 1, 300)[:, None]
    masks = (np.random.default_rng(0).random((300, length)) < density).astype(np.int8)
    expected = [
        np.flatnonzero(mask)[random_below(rng, int(mask.sum()))] if mask.any() else 0
        for mask, rng in zip(masks, make_rngs(range(300)), strict=True)
    ]
    assert random_actions(masks, make_rngs(range(300))).tolist() == expected
    assert list(map(random_choice, make_rngs(range(300)), masks)) == expected  # interpreted
