"""Seeded damage to a sound input."""

import re
from copy import deepcopy
from random import Random
from typing import Any

_WORD = re.compile(r'"[^"\n]*"|[\w.+-]+|\S')
_ODD_WORDS = [
    *("", "0", "1", "2", "-1", "24", "65", "99", "0.5", "1e9", "1e999", "nan", "inf", "-inf"),
    *("9" * 19, "9" * 400, "9" * 5000, "0x" + "f" * 5000, "1979-05-27", "٣", "²", "１"),  # noqa: RUF001
    *("true", "none", "null", "[]", "{}", "[[1]]", '["a"]', "[" * 2000, "{a=1}", '{"a":1}', '""'),
    *('"none"', '"~no-one/x"', "~no-one/x", '"\\u0000"', '"\\ud800"', '"a/\\u0000"', '"."', '"/"'),
    *("棋" * 100, f'"{"棋" * 100}"', "a/" + "b" * 300, "\0", "\x1b[2J", "\ufeff", "\u2028", "İ"),
    *(":", ",", "=", "\n", "\r", "\t", '"', "#", "@", "x1", "o25", "*", "?", "~"),
]
_ODD_VALUES: list[Any] = [
    *(None, True, 0, 1, -1, 2, 17, 10**6, 2**63, 10**400, 0.5, float("nan"), float("inf")),
    *("", "1", "a/\0", "\ud800", "~no-one/x", "棋" * 100, "mlp", "cnn", "board_scorer", "custom"),
    *([], [0], [-1, 4], [[1]], [10**9, 10**9], [1] * 100, [None], {}, {"a": 1}, {"a": [None]}),
]


def mutate_text(text: str, rng: Random) -> str:
    """One to three changes, each to a word or a line."""
    for _ in range(rng.choice((1, 1, 2, 3))):
        words, lines = list(_WORD.finditer(text)), text.splitlines(keepends=True)
        if not words:
            break
        word, line = rng.choice(words), rng.randrange(len(lines))
        start, end = word.span()
        letter = rng.randrange(len(text))
        odd, other = rng.choice(_ODD_WORDS), rng.choice(words)[0]
        text = rng.choice(
            [
                *[text[:start] + odd + text[end:]] * 3,
                *[text[:letter] + rng.choice(text) + text[letter + 1 :]] * 2,
                text[:start] + other + text[end:],
                text[:end] + odd + text[end:],
                text[:letter],
                "".join(lines[:line] + lines[line + 1 :]),
                "".join([*lines[:line], rng.choice(lines), *lines[line:]]),
            ]
        )
    return text


def mutate_tree(tree: Any, rng: Random) -> Any:
    """A copy of some JSON with one value, at any depth, replaced or removed."""
    places, holder = [], [deepcopy(tree)]

    def visit(node: Any) -> None:
        for key in node if isinstance(node, dict) else range(len(node)):
            places.append((node, key))
            if isinstance(node[key], dict | list):
                visit(node[key])

    visit(holder)
    node, key = rng.choice(places)
    node[key] = rng.choice(_ODD_VALUES)
    if node is not holder and rng.random() < 0.1:
        del node[key]
    return holder[0]


def mutate_bytes(data: bytes, rng: Random) -> bytes:
    place = rng.randrange(len(data))
    return data[:place] + rng.choice([b"", rng.randbytes(1) + data[place + 1 :]])
