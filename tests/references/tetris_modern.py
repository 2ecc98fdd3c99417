"""Modern Tetris on sets of cells. Pieces turn inside boxes, by the published table of kicks."""

from dataclasses import dataclass, field

BOXES = {
    "I": "..../####/..../....",
    "O": "##/##",
    "T": ".#./###/...",
    "S": ".##/##./...",
    "Z": "##./.##/...",
    "J": "#../###/...",
    "L": "..#/###/...",
}
# From each orientation to the next one clockwise; the way back has the opposite kicks.
KICKS = [
    [(0, 0), (-1, 0), (-1, 1), (0, -2), (-1, -2)],
    [(0, 0), (1, 0), (1, -1), (0, 2), (1, 2)],
    [(0, 0), (1, 0), (1, 1), (0, -2), (1, -2)],
    [(0, 0), (-1, 0), (-1, -1), (0, 2), (-1, 2)],
]
I_KICKS = [
    [(0, 0), (-2, 0), (1, 0), (-2, -1), (1, 2)],
    [(0, 0), (-1, 0), (2, 0), (-1, 2), (2, -1)],
    [(0, 0), (2, 0), (-1, 0), (2, 1), (-1, -2)],
    [(0, 0), (1, 0), (-2, 0), (1, -2), (-2, 1)],
]
NONE, MINI, FULL = range(3)


def turned(piece, turns):
    rows = BOXES[piece].split("/")[::-1]
    cells = [(x, y) for y, row in enumerate(rows) for x, cell in enumerate(row) if cell == "#"]
    for _ in range(turns):
        cells = [(y, len(rows) - 1 - x) for x, y in cells]
    return cells


SHAPES = {(piece, turns): turned(piece, turns) for piece in BOXES for turns in range(4)}


def spawn(piece):
    """A pose: the corner of its box, and its turns."""
    return {"I": (3, 17, 0), "O": (4, 19, 0)}.get(piece, (3, 18, 0))


def cells_of(piece, pose):
    return frozenset((pose[0] + x, pose[1] + y) for x, y in SHAPES[piece, pose[2]])


def is_free(stack, cell):
    return 0 <= cell[0] < 10 and 0 <= cell[1] < 40 and cell not in stack


def fits(stack, piece, pose):
    return all(is_free(stack, cell) for cell in cells_of(piece, pose))


def shifted(stack, piece, pose, right, up):
    moved = (pose[0] + right, pose[1] + up, pose[2])
    return moved if fits(stack, piece, moved) else None


def rotated(stack, piece, pose, way):
    """The new pose and the number of its kick, from 1; or None."""
    x, y, turns = pose
    table = (I_KICKS if piece == "I" else KICKS)[turns if way == 1 else (turns - 1) % 4]
    for kick, (right, up) in enumerate(table, 1):
        if fits(stack, piece, moved := (x + way * right, y + way * up, (turns + way) % 4)):
            return moved, kick
    return None


def spin_of(stack, piece, pose, kick):
    x, y, turns = pose
    corners = [not is_free(stack, (x + a, y + b)) for a, b in ((0, 2), (2, 2), (2, 0), (0, 0))]
    if piece != "T" or not kick or sum(corners) < 3:
        return NONE
    return FULL if kick == 5 or (corners[turns] and corners[(turns + 1) % 4]) else MINI


def placements(stack, piece):
    """The best spin with which each set of cells can be reached."""
    found, seen = {}, set()
    waiting = [(spawn(piece), 0)] if fits(stack, piece, spawn(piece)) else []
    while waiting:
        pose, kick = waiting.pop()
        if not shifted(stack, piece, pose, 0, -1):
            cells = cells_of(piece, pose)
            found[cells] = max(found.get(cells, NONE), spin_of(stack, piece, pose, kick))
        if pose not in seen:
            seen.add(pose)
            shifts = (shifted(stack, piece, pose, *way) for way in ((-1, 0), (1, 0), (0, -1)))
            waiting += [(moved, 0) for moved in shifts if moved]
            waiting += filter(None, (rotated(stack, piece, pose, way) for way in (1, -1)))
    return found


@dataclass
class Well:
    stack: set = field(default_factory=set)
    combo: int = 0
    back_to_back: bool = False
    incoming: list = field(default_factory=list)  # the lines of each attack

    def lock(self, cells, spin):
        """Returns the lines, the attack, and what is left of it after cancelling."""
        stack = self.stack | cells
        full = [y for y in range(40) if all((x, y) in stack for x in range(10))]
        self.stack = {(x, y - sum(row < y for row in full)) for x, y in stack if y not in full}
        self.combo = self.combo + 1 if full else 0
        if not (lines := len(full)):
            return 0, 0, 0
        attack = 2 * lines if spin == FULL else 4 if lines == 4 else lines - 1
        is_difficult = lines == 4 or spin != NONE
        attack += (is_difficult and self.back_to_back) + 10 * (not self.stack)
        attack += sum(self.combo - 1 >= step for step in (2, 5, 7, 9, 12))
        self.back_to_back, sent = is_difficult, attack
        while sent and self.incoming:
            sent, self.incoming[0] = sent - 1, self.incoming[0] - 1
            self.incoming = [each for each in self.incoming if each]
        return lines, attack, sent

    def rising(self):
        """Take out the lines that rise after a piece that clears nothing: those of each attack."""
        parts = []
        while self.incoming and sum(parts) < 8:
            parts.append(min(self.incoming[0], 8 - sum(parts)))
            self.incoming[0] -= parts[-1]
            self.incoming = [each for each in self.incoming if each]
        return parts


@dataclass
class Falling:
    """A piece under keys, gravity and the lock delay."""

    stack: set
    piece: str
    gravity: int
    lock_delay: int

    def __post_init__(self):
        self.pose, self.kick = spawn(self.piece), 0
        self.ticks = self.rested = self.resets = 0
        self.lowest = self.bottom

    @property
    def bottom(self):
        return min(y for _, y in cells_of(self.piece, self.pose))

    def shift(self, right, up):
        if moved := shifted(self.stack, self.piece, self.pose, right, up):
            self.pose, self.kick = moved, 0
        return moved

    def press(self, key):
        """Returns its cells and its spin, if it locks."""
        while key == "drop" and self.shift(0, -1):
            pass
        moved = key in ("left", "right") and self.shift(1 if key == "right" else -1, 0)
        if key in ("turn", "turn back"):
            moved = rotated(self.stack, self.piece, self.pose, 1 if key == "turn" else -1)
            self.pose, self.kick = moved or (self.pose, self.kick)
        if moved and self.rested and self.resets < 15:
            self.rested, self.resets = 0, self.resets + 1
        self.ticks = 0 if key == "down" else (self.ticks + 1) % self.gravity
        if self.ticks == 0:
            self.shift(0, -1)
        if self.bottom < self.lowest:
            self.lowest, self.rested, self.resets = self.bottom, 0, 0
        self.rested += not shifted(self.stack, self.piece, self.pose, 0, -1)
        if key != "drop" and self.rested < self.lock_delay:
            return None
        spin = spin_of(self.stack, self.piece, self.pose, self.kick)
        return cells_of(self.piece, self.pose), spin
