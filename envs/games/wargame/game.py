"""The wargame as a `Game`."""

from collections.abc import Mapping
from functools import cached_property
from types import MappingProxyType
from typing import Any, Literal

import numpy as np

from ....common.options import option
from ...core.game import Game
from ...core.positions import Position, cell_name
from ...core.rules import Record, View
from ...core.state import frozen
from . import notation
from .board import FIELDS
from .rules import ENDS, WargameRules, survey_compiled
from .scenario import BUILT_IN, OPEN, Scenario, load, resolve
from .tactics import WargameTactics
from .views import WargameBoard, WargameMoves


class Wargame(Game):
    """Move each unit, then attack; destroy the enemy, or lead on points at the turn limit."""

    name = "wargame"
    players = 2
    repeated_turns = True
    ends = ENDS
    fields = MappingProxyType(FIELDS)
    info_fields = ("turn", "attacking")
    _picture = "gridplay.envs.games.wargame.picture:WargamePicture"

    scenario: str = option("skirmish", f"{', '.join(BUILT_IN)}, or a TOML file's path or text")
    reward: Literal["outcome", "casualties"] = option("outcome", "what is rewarded")

    def __post_init__(self) -> None:
        super().__post_init__()
        # A file's text replaces its path, so copies and saved runs do not depend on the file.
        vars(self)["scenario"] = resolve(self.scenario)

    def __getstate__(self) -> dict[str, Any]:
        return self.as_dict()  # a copy of the rules' arrays would be writable

    @cached_property
    def setting(self) -> Scenario:
        return load(self.scenario)

    @property
    def width(self) -> int:
        return len(self.setting.rows[0])

    @property
    def height(self) -> int:
        return len(self.setting.rows)

    @property
    def num_actions(self) -> int:
        return self.width * self.height

    @cached_property
    def views(self) -> Mapping[str, View]:
        healths = [kind.health for kind in self.setting.types.values()]
        board = WargameBoard(len(healths), max(healths).bit_length())
        moves = WargameMoves(max(healths))
        return MappingProxyType({"board": board, "moves": moves, "tactics": WargameTactics()})

    @property
    def pays_result(self) -> bool:
        return self.reward == "outcome"

    @property
    def forfeit_reward(self) -> float:
        if self.pays_result:
            return -1.0
        return -float(max(sum(unit.health for unit in army) for army in self.setting.armies))

    def make_rules(self) -> WargameRules:
        setting, setup = self.setting, np.zeros(1, self.dtype)
        notation.deploy(setup[0], setting, setting.rows, setting.armies)
        setup[0].turn = 1
        survey_compiled(setup[0])
        open_cells = notation.cells_showing(setting.rows, OPEN)
        casualties = self.reward == "casualties"
        arrays = frozen(setup), frozen(open_cells)
        return WargameRules(self.width, self.height, setting.turns, casualties, *arrays)

    def action_cell(self, action: int) -> tuple[int, int]:
        return divmod(int(action), self.width)

    def action_name(self, action: int) -> str:
        return cell_name(*self.action_cell(action))

    def write_position(self, state: Record, position: Position) -> None:
        notation.write_position(self.setting, state, position)

    def read_position(self, position: Position, state: Record) -> None:
        notation.read_position(self.setting, position, state)
