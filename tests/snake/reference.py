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
