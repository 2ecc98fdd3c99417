"""Declared, checked options: of games, policies and learners alike."""

import math
import typing
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import MISSING, Field, dataclass, field, fields
from functools import cache
from numbers import Integral, Real
from types import NoneType, UnionType
from typing import Any, Literal, Self, Union, get_args, get_origin

import numpy as np

from .errors import UsageError, unknown
from .paths import without_folders

_LONGEST_VALUE = 60  # in a title

_WORDS = {"true": True, "yes": True, "false": False, "no": False, "none": None}
_HUGE = 1e300  # even where there is no upper limit, a number must fit in a float


class Typed(str):
    """A value as typed on a command line or in a policy spec: its option decides what it means."""


def option(default: Any, help: str, low: float | None = None, high: float | None = None) -> Any:
    """Declare a setting of a learner, or an option of a game or a policy.

    Args:
        default: Its value when none is given.
        help: What it means, as `gridplay list` and `--help` show it.
        low: The least number that it takes.
        high: The greatest number that it takes.
    """
    return field(default=default, metadata={"help": help, "low": low, "high": high})


def option_like(owner: Any, name: str, default: Any) -> Any:
    """Declare a field with the help and the range of one of `owner`'s."""
    return field(default=default, metadata=owner.__dataclass_fields__[name].metadata)


@typing.dataclass_transform(kw_only_default=True, frozen_default=True)
class Options:
    """Subclasses are frozen, keyword-only dataclasses whose values are checked when made.

    A field's type is `int`, `float`, `bool`, `str`, a `Literal` of words, `None`, or a union.
    """

    def __init_subclass__(cls) -> None:
        dataclass(frozen=True, kw_only=True)(cls)

    def __post_init__(self) -> None:
        for name, declared in self.declared().items():
            object.__setattr__(self, name, declared.check(getattr(self, name)))

    @classmethod
    @cache
    def declared(cls) -> dict[str, "Option"]:
        hints = typing.get_type_hints(cls)
        return {item.name: Option(item, hints[item.name]) for item in fields(cls)}  # type: ignore[arg-type]

    @classmethod
    def build(cls, values: Mapping[str, Any], owner: str, others: Iterable[str] = ()) -> Self:
        """Make one from users' values. `others` are names that the caller has handled itself."""
        declared = cls.declared()
        for name in values:
            if name not in declared:
                raise unknown(f"{owner} option", name, [*declared, *others])
        for name in declared.keys() - values.keys():
            if declared[name].is_required:
                raise UsageError(f"{owner} needs the option {name}: {declared[name].accepts}")
        return cls(**values)

    def as_dict(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self.declared()}


class Option:
    """One declared field: what it accepts, in words and as a check."""

    def __init__(self, item: Field[Any], hint: Any) -> None:
        self.name, self.default = item.name, None if item.default is MISSING else item.default
        self.is_required = item.default is item.default_factory is MISSING
        self.help: str = item.metadata.get("help", "")
        self.low, self.high = item.metadata.get("low"), item.metadata.get("high")
        self.kinds = get_args(hint) if get_origin(hint) in (Union, UnionType) else (hint,)
        self.words = [w for k in self.kinds if get_origin(k) is Literal for w in get_args(k)]

    @property
    def accepts(self) -> str:
        span = ""
        if self.low is not None:
            span = f" from {self.low}" + (" up" if self.high is None else f" to {self.high}")
        names = {
            int: f"a whole number{span}",
            float: f"a number{span}",
            bool: "true or false",
            str: "text",
            NoneType: "none",
        }
        return " or ".join([*map(repr, self.words), *(names[k] for k in self.kinds if k in names)])

    def check(self, given: Any) -> Any:
        """The value as a plain Python one of the declared type."""
        value = self._interpret(given) if isinstance(given, Typed) else given
        if isinstance(value, float) and value.is_integer() and int in self.kinds:
            value = int(value)  # 1e6
        if isinstance(value, bool | np.bool_):
            if bool in self.kinds:
                return bool(value)
        elif isinstance(value, Integral) and int in self.kinds:
            if abs(int(value)) < _HUGE and self._within(int(value)):
                return int(value)
        elif isinstance(value, Real) and float in self.kinds:
            if -_HUGE < typing.cast(float, value) < _HUGE and self._within(float(value)):
                return float(value)
        elif isinstance(value, str) and value.strip().lower() in self.words:
            return value.strip().lower()
        elif str in self.kinds and (isinstance(value, str) or hasattr(value, "__fspath__")):
            return str(value)
        elif value is None and NoneType in self.kinds:
            return None
        raise UsageError(f"{self.name} must be {self.accepts}, not {given!r:.80}")

    def _within(self, number: float) -> bool:
        low = -math.inf if self.low is None else self.low
        return low <= number <= (math.inf if self.high is None else self.high)

    def _interpret(self, text: str) -> Any:
        if text.strip().lower() in self.words:
            return text
        value = guess_value(text)
        if str in self.kinds and type(value) not in self.kinds:
            return text
        return bool(value) if self.kinds == (bool,) and value in (0, 1) else value


def needs_options(kind: type[Options]) -> bool:
    """Whether one cannot be made from its defaults alone."""
    return any(item.is_required for item in kind.declared().values())


def guess_value(text: str) -> Any:
    """The number, truth value or `None` that `text` spells; failing those, the text."""
    for number in (int, float):
        with suppress(ValueError):
            return number(text)
    return _WORDS.get(text.strip().lower(), str(text))


def parse_pairs(pairs: Iterable[str]) -> dict[str, Typed]:
    """Read `key=value` words."""
    values: dict[str, Typed] = {}
    for pair in pairs:
        key, equals, value = (part.strip() for part in pair.partition("="))
        key = key.replace("-", "_")
        if not key or not equals:
            raise UsageError(f"expected key=value, not {pair!r:.80}")
        if key in values:
            raise UsageError(f"{key} is given twice")
        values[key] = Typed(value)
    return values


def parse_list(text: str) -> dict[str, Typed]:
    """Read `key=value,key=value`."""
    return parse_pairs(pair for pair in text.split(",") if pair.strip())


def typed_values(table: Mapping[str, Any]) -> dict[str, Any]:
    """A file's text as if typed: it may quote a number, and TOML has to say "none" for null."""
    return {key: Typed(value) if isinstance(value, str) else value for key, value in table.items()}


def plain_values(options: Mapping[str, Any]) -> dict[str, Any]:
    """Options whose types nobody declares, with typed text read as what it spells."""
    return {
        name: guess_value(value) if isinstance(value, Typed) else value
        for name, value in options.items()
    }


def describe_options(options: Mapping[str, Any]) -> str:
    """Undo `parse_pairs`, for a title. A long value loses its folders, and is then cut short.

    Cut first, a path would end in the name of a folder, which nothing could tell from a file's.
    """
    texts = {k: " ".join(str("none" if v is None else v).split()) for k, v in options.items()}
    short = {k: without_folders(v) if len(v) > _LONGEST_VALUE else v for k, v in texts.items()}
    return " ".join(f"{name}={text[:_LONGEST_VALUE]}" for name, text in short.items())


def whole_number(name: str, value: Any, low: int, high: int | None = None) -> int:
    """Check a lone argument as an option would be checked."""
    if type(value) is int and low <= value <= (value if high is None else high):
        return value  # the usual case, which a batch's seeds ask about by the hundred
    item = option(None, "", low, high)
    item.name = name
    return Option(item, int).check(value)
