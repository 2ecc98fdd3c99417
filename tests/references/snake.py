"""Snake, slowly and obviously. A body is a list of (row, column), from the tail to the head."""

from itertools import pairwise

import numpy as np

STEPS = [(-1, 0), (0, 1), (1, 0), (0, -1)]


def neighbours(place):
    return [(place[0] + down, place[1] + right) for down, right in STEPS]


def places(game):
    return set(np.ndindex(game.height, game.width))


def first_body(game):
    middle = game.width // 2
    return [(game.height // 2, c) for c in range(middle - game.start_length + 1, middle + 1)]


def mask(body):
    return [[place] != body[-2:-1] for place in neighbours(body[-1])]


def open_places(game, body):
    return places(game) - set(body if game.solid_tail else body[1:])


def step(game, body, food, action):
    """The new body, the reward and the ending, hunger apart."""
    target = neighbours(body[-1])[action]
    if target not in open_places(game, body):
        return body, -1, "hit_body" if target in body else "hit_wall"
    if target != food:
        return [*body[1:], target], 0, None
    return [*body, target], 1, "won" if len(body) + 1 == game.width * game.height else None


def board(game, body, food):
    planes = np.zeros((8, game.height, game.width), int)
    for plane, marked in enumerate([body, body[-1:], body[:1], [food] if food else []]):
        for place in marked:
            planes[plane][place] = 1
    for place, onward in pairwise(body):
        planes[4 + neighbours(place).index(onward)][place] = 1
    return planes


def distances(start, passable):
    """Plain breadth-first search."""
    found, queue = {start: 0}, [start]
    for place in queue:
        for other in neighbours(place):
            if other in passable and other not in found:
                found[other] = found[place] + 1
                queue.append(other)
    return found


def moves(game, body, food):
    rows, passable, free = np.zeros((4, 9)), open_places(game, body), places(game) - set(body)
    for action, target in enumerate(neighbours(body[-1])):
        if mask(body)[action] and target in passable:
            room = distances(target, passable)
            rows[action] = [
                1,
                np.abs(np.subtract(food, target)).sum() < np.abs(np.subtract(food, body[-1])).sum(),
                target == food,
                len(body) > 1 and neighbours(body[-2])[action] == body[-1],
                sum(other not in free for other in neighbours(target) if other != body[-1]) / 3,
                len(room) / len(passable),
                min(len(room) / len(body), 1),
                any(place in room for place in [body[0], *neighbours(body[0])]),
                food in room,
            ]
    return rows


def in_lane(game, place, action):
    """Drawn out: which way each row and each column leads."""
    rows = ("><" * game.height)[: game.height - 1] + "<"
    columns = ("^v" * game.width)[: game.width - 1] + "v"
    return "^>v<"[action] in (rows[place[0]], columns[place[1]])


def outlook(game, body, food, hunger):
    rows, passable, cells = np.zeros((4, 29)), open_places(game, body), game.width * game.height
    safe = {a: p for a, p in enumerate(neighbours(body[-1])) if mask(body)[a] and p in passable}
    paths = [distances(goal, passable) for goal in (food, body[0])]
    links = [in_lane(game, a, neighbours(a).index(b)) for a, b in pairwise(body)]
    for action, target in safe.items():
        left, ahead, right = (np.array(STEPS[(action + turn) % 4]) for turn in (-1, 0, 1))
        around = [tuple(target + way) for way in (left, left + ahead, ahead, ahead + right, right)]
        rest = passable - {target}
        rooms = {frozenset(distances(door, rest)) for door in neighbours(target) if door in rest}
        dead_ends = sum(len(passable & {*neighbours(place)}) < 2 for place in rest)
        opens = (
            len(room) >= len(body)
            or any(room & {place, *neighbours(place)} for place in body[:-1][: len(room)])
            for room in rooms
        )
        near = []
        for found in paths:
            steps = found.get(target, np.inf)
            least = min(found.get(other, np.inf) for other in safe.values())
            near += [steps == least < np.inf, 3 / (3 + steps)]
        rows[action] = [
            1,
            target == food,
            *([tuple(body[-1] + way)] == body[-2:-1] for way in (left, right)),
            in_lane(game, target, action),
            in_lane(game, target, (action + 1) % 4),
            np.mean([*links, in_lane(game, target, action)]),
            *(place not in passable for place in around),
            *(place not in places(game) for place in around[::2]),
            len(rooms) > 1,
            max(map(len, rooms), default=0) / max(len(rest), 1),
            sum(map(len, rooms)) < len(rest),
            min(dead_ends / 4, 1),
            target == body[0] or any(opens),
            *near,
            *(np.clip(np.subtract(food, target) @ way / 6 + 0.5, 0, 1) for way in (ahead, right)),
            min(hunger / (2 * cells), 1),
            len(body) / cells,
            any(
                n % 2 and at >= n - 2
                for at, n in zip(target, (game.height, game.width), strict=True)
            ),
        ]
    return rows
