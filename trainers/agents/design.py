"""Choosing a built-in network from the settings and from what the envs observe."""

from dataclasses import replace
from typing import Any

import numpy as np

from ...common.arrays import row_of
from ...common.errors import UsageError
from ...envs.core.pixels import Pixels
from ...envs.core.rules import View
from ...envs.jit.lanes import whole_vectors
from ...policies.actions import DISCRETE
from ...policies.networks.architecture import Architecture
from ...policies.networks.images import Image, has_channels_last
from ...policies.networks.inputs import choices_in, images_in, input_space
from ...rollouts.steppers import Stepper
from ..learners.settings import Settings

_IMAGE_FEATURES = 128


def design(
    built: Architecture,
    settings: Settings,
    stepper: Stepper,
    reads: str | None,
    sample: Any,
    source: Architecture | None,
) -> Architecture:
    """`built` holds the sizes. `reads` is the kind of observation, if the game's own is shown.

    Whatever no setting names is taken from the `source` of a warm start, so that its weights fit.
    """
    game, space = stepper.game, stepper.envs.single_observation_space
    view = game.view(reads) if game and reads else None
    # A wrapper may show floats, and leave its env's space as it was.
    is_whole = replace(built, sparse=True).inputs(space, row_of(sample, slice(1))).dtype.kind != "f"
    bounds = input_space(space)
    is_binary = is_whole and bool((bounds.low >= 0).all() and (bounds.high <= 1).all())
    kind = _kind(settings, stepper, view, built.shape, is_binary)
    if settings.shared_trunk and kind == "scorer":
        raise UsageError("a scorer's critic reads the rows themselves, so it has no shared_trunk")
    built = replace(built, kind=kind, later_hidden=settings.later_hidden or 0)
    is_free = settings.network == "auto" and settings.layers and settings.sparse_inputs
    may_have_parts = view is None and (source.kind == "parts" if source else is_free)
    if kind == "mlp" and may_have_parts and (images := images_in(space, built.keys)):
        built = replace(built, kind="parts", images=images, channels=settings.channels)
        return replace(built, later_hidden=_features(built))
    if kind == "cnn":
        return _convolutional(built, stepper, view, source)
    if kind == "lines":
        return _lines(built, settings, game)
    if kind != "board_scorer":
        built = replace(built, layer_norm=settings.layer_norm, shared_trunk=settings.shared_trunk)
    if kind == "patterns":
        is_last = source.channels_last if source else not game and has_channels_last(built.shape)
        return replace(built, channels_last=is_last)
    if kind == "scorer" and view is not None:
        return replace(built, categories=tuple(view.categories(game)))
    if kind == "mlp" and is_binary and (source.sparse if source else settings.sparse_inputs):
        choices = choices_in(space, built.keys)
        orders = tuple(map(tuple, view.action_orders(game))) if view and choices else ()
        return replace(built, sparse=True, choices=choices, action_orders=orders)
    return built


def _kind(
    settings: Settings, stepper: Stepper, view: View | None, shape: tuple[int, ...], is_binary: bool
) -> str:
    game, kind, has_rows = stepper.game, settings.network, False
    if game is not None:  # a wrapper that scales the rows, or adds to them, leaves them rows
        own = game.view(stepper.batches[0].options.observation)
        has_rows = own.has_row_per_action() and shape[1:] != () and shape[0] == game.num_actions
        has_rows &= stepper.actions.kind == DISCRETE
    has_planes = len(shape) == 3 + has_rows
    if kind == "auto":  # three axes need not be planes, unless they are our own
        is_board = view is not None and has_planes and settings.layers
        kind = "cnn" if is_board else "scorer" if has_rows and len(shape) == 2 else "mlp"
    if kind == "scorer" and not (has_rows and len(shape) == 2):
        raise UsageError("network=scorer needs an observation with a row of features an action")
    if kind in ("patterns", "lines") and not (has_planes and is_binary):
        raise UsageError(f"network={kind} needs planes of zeros and ones: [planes, height, width]")
    if kind == "cnn" and not has_planes:
        raise UsageError(f"network=cnn needs planes or an image, of three axes, not {list(shape)}")
    by_rows = {"cnn": "board_scorer", "patterns": "pattern_scorer"}
    return by_rows.get(kind, kind) if has_rows else kind


def _lines(built: Architecture, settings: Settings, game: Any) -> Architecture:
    if settings.layer_norm or settings.shared_trunk:
        raise UsageError("network=lines has neither a layer_norm nor a shared_trunk")
    built = replace(built, hidden=whole_vectors(built.hidden))
    built.check_lines()
    places = game.action_places()[:, :2].tolist() if game else []
    if places and places != list(map(list, np.ndindex(built.shape[1:]))):
        raise UsageError("network=lines needs the actions to be the cells, row after row")
    return built


def _convolutional(
    built: Architecture, stepper: Stepper, view: View | None, source: Architecture | None
) -> Architecture:
    """Where it finds the channels, and whether it scales them or cuts them into patches."""
    game, patch = stepper.game, 0
    is_board = game is not None and built.shape[1:] == game.layout("board")[1][1:]
    if source is not None:
        is_last, is_scaled, patch = source.channels_last, source.scales_planes, source.patch
    elif isinstance(view, Pixels):
        is_last, is_scaled, patch = True, True, view.tile
    elif view is not None or is_board:
        is_last, is_scaled = False, view is None
        patch = int(game is not None and game.players == 1 and not _actions_per_cell(game))
    else:
        (*_, is_last, patch), is_scaled = Image.of(built.shape), True
    built = replace(built, channels_last=is_last, scales_planes=is_scaled)
    if patch:
        return replace(built, kind="patch_cnn", patch=patch, later_hidden=_features(built))
    is_bare = game is not None and view is not None and is_board
    return replace(built, per_cell=_actions_per_cell(game)) if is_bare else built


def _features(built: Architecture) -> int:
    return built.later_hidden or _IMAGE_FEATURES


def _actions_per_cell(game: Any) -> int:
    """0 unless each is a cell's. One that stands for a whole column or row must see all of it."""
    places = game.action_places()
    return int(places[:, 2].max()) + 1 if len(places) and np.ptp(places[:, :2], axis=0).all() else 0
