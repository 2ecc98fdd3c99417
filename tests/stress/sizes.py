"""Each game's options at its smallest, default and largest, and its searching policies."""

from string import ascii_lowercase

_SIDE = 24
_DUEL = 'turns = 1\nmap = ". t"\nblue = ["infantry a1"]\norange = ["infantry b1"]\n'


def _largest_scenario() -> str:
    kinds = ["infantry", "armour", "artillery", "giant"]
    blue, orange = (
        [f"{kinds[n % 4]} {ascii_lowercase[n]}{row}" for n in range(_SIDE)] for row in (1, _SIDE)
    )
    rows = "\n".join([".f.t" * 6, *["?" * _SIDE] * (_SIDE - 2), "t.f." * 6])
    giant = "{ health = 99, movement = 8, attack = 99, defence = 99, max_range = 8 }"
    return f'turns = 200\nmap = """\n{rows}"""\n{blue=}\n{orange=}\nunits.giant = {giant}\n'


# Quick settings of the policies that read a position itself.
SEARCHERS = {
    "tetris": ["lookahead"],
    "snake": ["bfs", "perfect:tries=3", "hamilton"],
    "gomoku": ["mcts:simulations=5", "expert:nodes=50,megabytes=1", "alphabeta:nodes=20"],
    "jiaqi": ["alphabeta:depth=1", "hybrid:simulations=5"],
    "wargame": ["expectimax:nodes=200", "expert:nodes=20"],
    "tetris_modern": ["expert:nodes=200"],
    "tetris_versus": ["expert:nodes=200"],
}
SIZES = {
    "tetris": {
        "smallest": {"width": 4, "height": 4},
        "default": {},
        "largest": {"width": 16, "height": 40, "preview": 6, "randomizer": "bag"},
    },
    "snake": {
        "smallest": {"size": 4, "start_length": 1},
        "default": {},
        "largest": {"size": 64, "start_length": 33},
    },
    "gomoku": {
        "smallest": {"size": 3, "connect": 3, "skills": True},
        "default": {},
        "largest": {"size": 26, "skills": True, "rule": "exact"},
    },
    "jiaqi": {  # it has one board, so the rules vary instead
        "smallest": {"blocked": "lose"},
        "default": {},
        "largest": {"first_slide": 0},
    },
    "wargame": {
        "smallest": {"scenario": _DUEL},
        "default": {},
        "largest": {"scenario": _largest_scenario(), "reward": "casualties"},
    },
    "tetris_modern": {
        "smallest": {"hold": False, "preview": 0},
        "default": {},
        "largest": {"preview": 6, "garbage": 3.5},
    },
    "tetris_versus": {
        "smallest": {"preview": 0, "pieces": 1},
        "default": {},
        "largest": {"preview": 6, "pieces": 1_000_000},
    },
}
