"""The replay buffer, against a list."""

import numpy as np
import pytest
import torch

from gridplay import UsageError
from gridplay.learners import ReplayBuffer


def numbered(first, count):
    """Rows whose eleven bits spell their number."""
    numbers = np.arange(first, first + count)
    return {"numbers": numbers, "bits": (numbers[:, None, None] >> np.arange(11) & 1).astype(bool)}


def empty(capacity):
    return ReplayBuffer(capacity, numbered(0, 1), "ask for less")


def test_it_draws_evenly_from_the_latest_drawable_rows():
    torch.manual_seed(0)
    buffer, added = empty(10), []
    for count, drawable in ((3, True), (2, False), (7, True), (4, False), (23, True), (1, False)):
        buffer.add(numbered(len(added), count), drawable)
        added += [drawable] * count
        rows = buffer.draw(3000)
        numbers = buffer.take("numbers", rows)
        drawn, counts = np.unique(numbers, return_counts=True)
        assert drawn.tolist() == [n for n in range(len(added))[-10:] if added[n]]
        assert counts == pytest.approx(3000 / len(drawn), rel=0.2)
        assert np.array_equal(buffer.take("bits", rows), numbered(0, 99)["bits"][numbers])
        assert len(buffer) == min(10, len(added))
    assert np.array_equal(buffer.take("numbers", rows + 1), numbers + 1)


@pytest.mark.parametrize("count", [0, 4, 13])
def test_its_state_is_the_rows_in_use_with_a_bit_for_a_bool(count):
    buffer, restored = empty(10), empty(10)
    buffer.add(numbered(0, count))
    assert buffer.state_dict()["bits"].nbytes == 2 * min(count, 10)
    restored.load_state_dict(buffer.state_dict())
    for each in (buffer, restored):
        each.add(numbered(count, 3))
    torch.testing.assert_close(restored.state_dict(), buffer.state_dict())


def test_what_does_not_fit_is_refused():
    with pytest.raises(UsageError, match=r"replay buffer of .* ask for less"):
        empty(2**40)
    (buffer := empty(10)).add(numbered(0, 8))
    with pytest.raises(UsageError, match=r"numbers must be torch.int64 \[5\]"):
        empty(5).load_state_dict(buffer.state_dict())
