"""Jiaqi, slowly and obviously: a dict from (row, column) to the player whose stone is there."""

import copy

POINTS = [(r, c) for r in range(9) for c in range(9) if (r + c) % 2 == 0]


def directions(point):
    straight = [(0, 2), (0, -2), (2, 0), (-2, 0)] if point[0] % 2 == 0 else []
    return [(1, 1), (1, -1), (-1, 1), (-1, -1), *straight]


def ray(point, direction):
    """The points beyond `point`, up to the edge."""
    cells = [(point[0] + n * direction[0], point[1] + n * direction[1]) for n in range(1, 9)]
    return [cell for cell in cells if cell in POINTS]


RAYS = {point: {way: ray(point, way) for way in directions(point)} for point in POINTS}


def neighbours(point):
    return [beyond[0] for beyond in RAYS[point].values() if beyond]


def lines_through(point):
    """Each line of three or more, once from either end."""
    rays = RAYS[point]
    lines = [[*rays[-down, -right][::-1], point, *rays[down, right]] for down, right in rays]
    return [line for line in lines if len(line) >= 3]


class Reference:
    def __init__(self, first_slide=1, blocked="give_way"):
        self.first_slide, self.blocked = first_slide, blocked
        self.board, self.player, self.giving_way = {}, 0, False
        self.slides = self.quiet = self.score = 0
        self.end = None

    def stones(self, player):
        return [point for point in POINTS if self.board.get(point) == player]

    def empty(self):
        return [point for point in POINTS if point not in self.board]

    def legal(self):
        if self.end:
            return []
        if len(self.board) < 40:
            return [point for point in self.empty() if point != (4, 4)]
        own, beside = self.stones(self.player), neighbours(self.empty()[0])
        if not self.giving_way:
            return [point for point in own if point in beside]
        enemies = self.stones(1 - self.player)
        in_touch = [point for point in own if any(near in enemies for near in neighbours(point))]
        return [point for point in in_touch if point in beside] or in_touch

    def after(self, point):
        """A copy in which the move is made, and how many stones it took."""
        twin = copy.copy(self)
        twin.board = dict(self.board)
        return twin, twin.play(point)

    def play(self, point):
        sliding = len(self.board) == 40
        if sliding:
            origin, point = point, self.empty()[0]
            del self.board[origin]
        self.board[point] = self.player
        taken = self.capture(point)
        self.player = 1 - self.player
        if sliding:
            self.slides += 1
            self.quiet = 0 if taken else self.quiet + 1
        elif len(self.board) == 40:
            self.player = self.first_slide
        if len(self.board) == 40:
            self.judge()
        return taken

    def capture(self, point):
        """One stone at a time, the latest first: not the order of the compiled rules."""
        own, enemy, arriving, taken = self.player, 1 - self.player, [point], 0
        while arriving:
            point = arriving.pop()
            sandwiches = [beyond[:2] for beyond in RAYS[point].values() if len(beyond) >= 2]
            for victim, *others in sandwiches + lines_through(point):
                if self.board.get(victim) == enemy and all(
                    self.board.get(p) == own for p in others
                ):
                    self.board[victim] = own
                    arriving.append(victim)
                    taken += 1
        return taken

    def judge(self):
        first, second = len(self.stones(0)), len(self.stones(1))
        self.giving_way = False
        if 0 in (first, second):
            self.end = "wiped_out"
        elif self.quiet == 40:
            self.end = "quiet_limit"
        elif self.slides == 400:
            self.end = "slide_limit"
        if self.end:
            self.score = (first > second) - (first < second)
        elif not self.legal() and self.blocked == "lose":
            self.end, self.score = "blocked", 1 if self.player == 1 else -1
        elif not self.legal():
            self.player, self.giving_way = 1 - self.player, True

    def text(self):
        lines = ["game: jiaqi", "format: 1", f"player: {self.player}"]
        if self.end:
            lines += [f"score: {self.score}", f"end: {self.end}"]
        if len(self.board) == 40:
            lines += [f"slides: {self.slides}", f"quiet: {self.quiet}"]
            lines += [f"giving way: {'yes' if self.giving_way else 'no'}"]
        marks = dict.fromkeys(POINTS, ".") | {p: "XO"[owner] for p, owner in self.board.items()}
        lines += [" ".join(marks.get((r, c), " ") for c in range(9)).rstrip() for r in range(9)]
        return "\n".join(lines) + "\n"
