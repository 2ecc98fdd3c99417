"""From a score for each action to one legal action."""

import math
from typing import Any

import numpy as np

from ..common.errors import UsageError
from ..envs.core.rng import Rng, checked_rngs, random_fraction
from ..envs.jit.compiled import inline, kernel

_NEGLIGIBLE = 37  # so far below the best logit, an action would not change the sum of the weights


def best_actions(scores: np.ndarray, masks: np.ndarray) -> np.ndarray:
    """The legal action of highest score, `[B, actions] -> [B]`; of equals, the first."""
    masks = checked_masks(masks, scores.shape)
    actions = np.empty(len(masks), np.int64)
    _choose_best(scores, masks, actions)
    return actions


def sample_actions(logits: np.ndarray, masks: np.ndarray, rngs: np.ndarray) -> np.ndarray:
    """A draw from the softmax over the legal actions, `[B, actions] -> [B]`."""
    masks = checked_masks(masks, logits.shape)
    actions = np.empty(len(masks), np.int64)
    _sample(logits, masks, checked_rngs(rngs, len(masks)), np.empty(masks.shape[1]), actions)
    return actions


def checked_masks(given: Any, shape: tuple[int, ...] | None = None) -> np.ndarray:
    """A user's masks as kernels take them; `shape` is that of the scores, if there are any."""
    masks = np.asarray(given)
    if masks.ndim != 2 or masks.shape[1] == 0 or shape not in (None, masks.shape):
        raise UsageError(f"expected masks of shape {shape or '[B, actions]'}, not {masks.shape}")
    is_fit = masks.dtype == np.int8 and masks.flags.carray
    return masks if is_fit else (masks != 0).astype(np.int8, order="C")


@inline
def best_action(scores: np.ndarray, mask: np.ndarray) -> int:
    best = -1
    for action in range(len(mask)):
        if mask[action] and (best < 0 or scores[action] > scores[best]):
            best = action
    return max(best, 0)


@kernel
def _choose_best(scores: np.ndarray, masks: np.ndarray, actions: np.ndarray) -> None:
    for row in range(len(actions)):
        actions[row] = best_action(scores[row], masks[row])


@kernel
def _sample(
    logits: np.ndarray, masks: np.ndarray, rngs: np.ndarray, totals: np.ndarray, actions: np.ndarray
) -> None:
    for row in range(len(actions)):
        actions[row] = sample_action(logits[row], masks[row], rngs[row], totals)


@inline
def sample_action(logits: np.ndarray, mask: np.ndarray, rng: Rng, totals: np.ndarray) -> int:
    """`totals` is working memory, an entry for each action."""
    best = best_action(logits, mask)
    highest, total = logits[best], 0.0
    for action in range(len(totals)):
        if mask[action] and not logits[action] < highest - _NEGLIGIBLE:
            total += math.exp(logits[action] - highest)
        totals[action] = total
    point = random_fraction(rng) * total
    for action in range(len(totals)):
        if totals[action] > point:
            return action
    return best
