"""The kinds of network by name. Nothing here imports torch."""

from pkgutil import resolve_name
from typing import Any

from ...common.errors import unknown

MAX_HIDDEN, MAX_LAYERS = 8192, 16

NETWORKS = {
    "mlp": "kinds:Mlp",
    "scorer": "kinds:Scorer",
    "cnn": "kinds:Cnn",
    "board_scorer": "kinds:BoardScorer",
    "custom": "custom:Custom",  # a user's own module
}


def network_class(kind: str) -> Any:
    if kind not in NETWORKS:
        raise unknown("kind of network", kind, NETWORKS)
    return resolve_name(f"{__package__}.{NETWORKS[kind]}")
