"""Pictures of play."""

import io
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from ...common.files import signature, write_atomically
from ...common.seeds import Stream, game_seeds
from ...envs.core.game import game_of, picture_of
from ...envs.rendering.picture import Move, Scene
from ...envs.rendering.raster import Raster
from ...envs.task import Task
from ...policies.policy import Policy
from ...rollouts.environments import make_envs
from ...rollouts.loop import play
from ...rollouts.seating import seated
from ...rollouts.steppers import stepper_of

GIF_FPS, MAX_GIF_FPS = 8.0, 50.0  # browsers slow down a GIF that asks for more
_LAST_FRAME_MS = 1500
_COLOURS, _COLOUR_ERROR, _MAIN_PIXELS = 64, 14, 100


def record(task: Task, policy: Policy, seed: int, steps: int) -> list[Scene]:
    """One episode, up to `steps` steps of it. An opponent's replies have scenes of their own."""
    with closing(make_envs(task, 1)) as envs:
        stepper = stepper_of(envs)
        policy = seated(policy, envs, stepper.game)[0]
        stepper.reset(game_seeds(seed, Stream.RECORDING, 1))
        (batch,) = stepper.batches
        scenes = [Scene(batch.states[0])]
        batch.on_moves = lambda _, actions: scenes.extend(
            [Scene(batch.states[0], Move(scenes[-1].state, action)) for action in actions.tolist()]
        )
        deque(islice(play(stepper, [policy], 1), steps), 0)
    return scenes


def draw(scene: Scene, footer: Sequence[str] = ()) -> Raster:
    canvas = picture_of(game_of(scene.state)).draw(scene)
    canvas.footer(footer)
    return canvas


def filmstrip(scenes: Sequence[Scene], count: int = 5) -> np.ndarray:
    """Evenly spaced positions, side by side."""
    places = np.linspace(0, len(scenes) - 1, count).round().astype(int)
    return np.concatenate([draw(scenes[place]).pixels() for place in places], axis=1)


def save_gif(
    scenes: Iterable[Scene], path: Path, fps: float = GIF_FPS, footer: Sequence[str] = ()
) -> None:
    first, *rest = _in_few_colours(draw(scene, footer).pixels() for scene in scenes)
    frame_ms = round(1000 / min(fps, MAX_GIF_FPS))
    durations = [frame_ms] * len(rest) + [max(frame_ms, _LAST_FRAME_MS)] if rest else 0
    data = io.BytesIO()
    options: Any = {"duration": durations, "loop": 0, "comment": signature("animation")}
    first.save(data, "GIF", save_all=True, append_images=rest, **options)
    write_atomically(path, data.getvalue())


def _in_few_colours(frames: Iterable[np.ndarray]) -> Iterator[Image.Image]:
    """A frame keeps the last one's palette while that serves: a GIF then stores only changes."""
    reduced = None
    for pixels in frames:
        image = Image.fromarray(pixels)
        if reduced is not None and _has_main_colours(reduced, image):
            reduced = image.quantize(palette=reduced, dither=Image.Dither.NONE)
        else:
            reduced = image.quantize(_COLOURS, Image.Quantize.FASTOCTREE)
        yield reduced


def _has_main_colours(reduced: Image.Image, image: Image.Image) -> bool:
    counted = image.getcolors(image.width * image.height) or []
    main = np.reshape([colour for count, colour in counted if count >= _MAIN_PIXELS], (-1, 1, 3))
    palette = np.reshape(reduced.getpalette() or [], (-1, 3))
    return bool((abs(main - palette).max(axis=2).min(axis=1) <= _COLOUR_ERROR).all())
