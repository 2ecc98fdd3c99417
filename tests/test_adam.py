"""Our Adam is torch's."""

from copy import deepcopy

import torch

from gridplay.trainers.algorithms.adam import Adam


def descend(network, step, updates):
    for update in updates:
        inputs = torch.full((3,), update + 1.0)
        used = network if update else network[:1]  # the second layer has no gradient at first
        used(inputs).square().sum().backward()
        step()


def test_it_steps_as_torchs_does_across_a_save_and_a_late_gradient():
    torch.manual_seed(0)
    ours = torch.nn.Sequential(torch.nn.Linear(3, 4), torch.nn.Linear(4, 2))
    theirs, untrained = deepcopy(ours), deepcopy(ours)
    reference = torch.optim.Adam(theirs.parameters(), 0.05)
    descend(theirs, lambda: (reference.step(), reference.zero_grad()), range(6))

    first, second = Adam(ours, 0.05), Adam(ours, 0.05)
    descend(ours, first.step, range(1))
    second.restore({f"saved.{name}": value for name, value in first.tensors().items()}, "saved.")
    descend(ours, second.step, range(1, 6))
    torch.testing.assert_close(ours.state_dict(), theirs.state_dict())
    assert not torch.allclose(ours[1].weight, untrained[1].weight)
