"""The memory that a pass of a network takes."""

import math

from ...common.limits import require_memory
from .agent import Agent


def require_memory_for_pass(
    agent: Agent, shape: tuple[int, ...], rows: int, learning: bool = False
) -> None:
    """For `rows` observations at once."""
    remedy = "use fewer games at once, or a smaller board or network"
    require_memory(rows * bytes_of_pass(agent, shape, learning), "one pass of the network", remedy)


def bytes_of_pass(agent: Agent, shape: tuple[int, ...], learning: bool) -> int:
    """For one observation. Learning keeps every layer's output; playing, a few."""
    built = agent.architecture
    places = 1  # where the hidden layers are applied, in one observation
    if agent.by_rows:
        places *= shape[0]
    if agent.by_cells:
        cells = math.prod(shape[:2] if built.channels_last else shape[-2:])
        places *= cells // max(1, built.patch) ** 2
    kept = 2 * built.layers + 2 if learning else min(2 * built.layers, 3)
    if built.kind == "lines" and not agent.is_on_cpu:  # torch's operators keep each neighbour
        kept *= 16
    if built.images:
        cells = sum(image.cells for image in built.images)
        return 4 * (2 * math.prod(shape) + kept * cells * built.channels)
    if built.kind == "custom":  # its layers are unknown, and may apply at every value
        places = math.prod(shape) if learning and not agent.is_on_cpu else 1
    values, layers = math.prod(shape), built.actor_layers
    if layers and layers.is_sparse and agent.is_on_cpu:
        return places * (layers.inputs + 4 * kept * built.hidden)
    if layers and built.kind.startswith("pattern"):  # torch's operators keep each pattern's row
        kept += 2 * layers.encoder.most_entries()
    return 4 * (2 * values + kept * places * built.hidden)
