"""Tetris the slow and obvious way: a board is a list of rows of booleans, top row first."""

from itertools import pairwise

PIECES = ["####", "##/##", ".#./###", ".##/##.", "##./.##", "#../###", "..#/###"]


def shape(piece, turns):
    rows = [[cell == "#" for cell in row] for row in PIECES[piece].split("/")]
    for _ in range(turns):
        rows = [list(column) for column in zip(*reversed(rows), strict=True)]
    return rows


def place(board, piece, action):
    """The board after clearing, lines, landing height and eroded cells; None if it cannot rest."""
    height, width = len(board), len(board[0])
    rows, left = shape(piece, action % 4), action // 4
    if left + len(rows[0]) > width:
        return None
    cells = [(r, left + c) for r, row in enumerate(rows) for c, cell in enumerate(row) if cell]
    top = -len(rows)
    while all(
        top + 1 + r < 0 or (top + 1 + r < height and not board[top + 1 + r][c]) for r, c in cells
    ):
        top += 1
    if top < 0:
        return None
    after = [list(row) for row in board]
    for r, c in cells:
        after[top + r][c] = True
    kept = [row for row in after if not all(row)]
    lines = height - len(kept)
    landing = height - top - len(rows) + (len(rows) - 1) / 2
    eroded = lines * sum(all(after[top + r]) for r, _ in cells)
    return [[False] * width for _ in range(lines)] + kept, lines, landing, eroded


def mask(board, piece):
    def is_new(turns):
        return all(shape(piece, turns) != shape(piece, earlier) for earlier in range(turns))

    actions = range(4 * len(board[0]))
    return [is_new(action % 4) and place(board, piece, action) is not None for action in actions]


def changes(cells):
    return sum(cells[i] != cells[i + 1] for i in range(len(cells) - 1))


def heights(board):
    return [len(board) - [*column, True].index(True) for column in zip(*board, strict=True)]


def board_features(board):
    """Row transitions, column transitions, holes, wells, hole depth, rows with holes, diversity."""
    columns = list(zip(*board, strict=True))
    cells = [(r, c) for r in range(len(board)) for c in range(len(columns))]
    holes = [(r, c) for r, c in cells if not board[r][c] and any(columns[c][:r])]
    wells = 0
    for r, c in cells:
        if [True, *board[r], True][c : c + 3] == [True, False, True]:
            wells += 1 + [*columns[c][r + 1 :], True].index(True)
    tops = heights(board)
    return [
        sum(changes([True, *row, True]) for row in board),
        sum(changes([False, *column, True]) for column in columns),
        len(holes),
        wells,
        sum(board[r][c] and not all(columns[c][r:]) for r, c in cells),
        len({r for r, _ in holes}),
        len({tops[c + 1] - tops[c] for c in range(len(tops) - 1)} & {-2, -1, 0, 1, 2}),
    ]


def afterstate(board, piece, action):
    after, _, landing, eroded = place(board, piece, action)
    return [landing, eroded, *board_features(after)]


def summary_20x10(board, piece, cleared):
    tops = heights(board)
    walled = [20, *tops, 20]
    row_transitions, column_transitions, holes, *_ = board_features(board)
    return [
        sum(tops) / 200,
        cleared / 10,
        holes / 100,
        sum(abs(tops[c] - tops[c + 1]) for c in range(9)) / 40,
        max(tops) / 20,
        row_transitions / 100,
        column_transitions / 100,
        sum(max(0, min(walled[c], walled[c + 2]) - tops[c]) for c in range(10)) / 40,
        *(int(piece == other) for other in range(7)),
    ]


def places_without_a_hole(tops, piece):
    """How many ways the piece can lie flush on columns of these heights."""
    shapes = {tuple(map(tuple, shape(piece, turns))) for turns in range(4)}
    count = 0
    for rows in shapes:
        gaps = [column[::-1].index(True) for column in zip(*rows, strict=True)]
        for left in range(len(tops) - len(gaps) + 1):
            count += len({tops[left + c] - gap for c, gap in enumerate(gaps)}) == 1
    return count


def surface(board):
    tops, height = heights(board), len(board)
    steps = [abs(tops[c + 1] - tops[c]) for c in range(len(tops) - 1)]
    walled = [height, *tops, height]
    wells = [min(walled[c], walled[c + 2]) - tops[c] for c in range(len(tops))]
    edges = [tops[0] - tops[1], tops[-1] - tops[-2]]
    rows = [*board[::-1], [False] * len(tops)]  # from the floor
    holes = [(r, c) for c, top in enumerate(tops) for r in range(top) if not rows[r][c]]
    open_row = max((r + 1 for r, _ in holes), default=0)
    top_holes = [c for r, c in holes if r + 1 == open_row]
    _, o, t, s, z, j, el = (places_without_a_hole(tops, piece) for piece in range(7))
    return [
        *(height - max(tops), sum(tops) / len(tops), max(tops) - min(tops)),
        *(sum(steps), sum(step >= 3 for step in steps)),
        *(max(0, *wells), sum(well >= 2 for well in wells), sum(well >= 3 for well in wells)),
        *(sum(edges), min(edges)),
        sum(any(row[c] for c in top_holes) for row in rows[open_row:]),
        rows[open_row].count(False),
        *(min(o, 3), min(s, z, 3), min(max(s, z), 3), min(j, el, 3)),
        [o, t, s, z, j, el].count(0),
    ]


def columns_row(board, piece, action):
    """The `columns` observation of one placement."""
    after, lines, *_ = place(board, piece, action)
    floor = max(0, min(max(heights(board)) - 6, len(board) - 10))
    window = after[: len(after) - floor][-10:]
    tops, width = heights(window), len(board[0])
    if sum(top * (column - (width - 1) / 2) for column, top in enumerate(tops)) > 0:
        window, tops = [row[::-1] for row in window], tops[::-1]
    holes = [[r for r in range(top) if not window[-1 - r][c]] for c, top in enumerate(tops)]
    steps = [right - left for left, right in pairwise(tops)]
    short = [min(max(step, -3), 3) + 3 for step in steps]
    return [
        *tops,
        *(max(rows, default=-1) + 1 for rows in holes),
        *(min(max(step, -4), 4) + 4 for step in steps),
        *(7 * first + second for first, second in pairwise(short)),
        sum(2**row for row in set().union(*holes)),
        *(max(tops), sum(tops), *board_features(window), lines),
    ]
