"""What a change may do to each column."""

from __future__ import annotations

import math
import os
import tomllib
import typing
from collections.abc import Mapping
from dataclasses import replace
from typing import Annotated, Any

import msgspec

from extract_rules.errors import InputError
from extract_rules.files import name_of, read_text
from extract_rules.jobs.explain.options import Explaining
from extract_rules.logic.literals import Value
from extract_rules.logic.theory import OneHot
from extract_rules.problem.column_names import named_columns
from extract_rules.problem.setting import Setting
from extract_rules.wording import listed, quoted

_ROUNDING = 1e-12
_Positive = Annotated[float, msgspec.Meta(gt=0, le=1e300)]
_Finite = Annotated[float, msgspec.Meta(ge=-1e300, le=1e300)]


class Action(msgspec.Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """For categories in an `order`, `by`, `min` and `max` count places, from 0."""

    move: typing.Literal["up", "down", "any", "fixed"] = "any"
    by: _Positive | None = None
    min: _Finite | None = None
    max: _Finite | None = None
    step: _Positive | None = None
    cost: Annotated[float, msgspec.Meta(ge=0.01, le=100)] = 1.0
    order: tuple[Value, ...] = ()
    reason: str | None = None
    lasts: bool = True

    @property
    def way(self) -> int:
        return {"up": 1, "down": -1}.get(self.move, 0)

    @property
    def is_free(self) -> bool:
        return msgspec.structs.replace(self, cost=1.0, reason=None, lasts=True) == FREE

    def span(self, now: float) -> tuple[float, float]:
        """The least and the greatest new value. A gap has no way to go, and no distance."""
        if self.move == "fixed" or (math.isnan(now) and (self.way or self.by)):
            return math.inf, -math.inf
        lows = self.min, now if self.way > 0 else None, self.by and now - self.by
        highs = self.max, now if self.way < 0 else None, self.by and now + self.by
        low = max((x for x in lows if x is not None), default=-math.inf)
        return low, min((x for x in highs if x is not None), default=math.inf)

    def place(self, value: Value | None) -> float:
        """Where a value stands on the column's scale, or NaN."""
        if self.order:
            return self.order.index(value) if value in self.order else math.nan
        return math.nan if value is None or isinstance(value, str) else float(value)

    def allows(self, before: Value | None, after: Value | None) -> bool:
        if before == after or self.is_free:
            return True
        (low, high), new = self.span(self.place(before)), self.place(after)
        if not low <= new <= high:
            return False
        return not self.step or abs(math.remainder(new, self.step)) <= _ROUNDING * abs(new)


FREE, FIXED = Action(), Action(move="fixed")
Actions: typing.TypeAlias = Mapping[str, Action]
"""By the model's columns. Each dummy has the action of its group."""


def read_actions(setting: Setting, asked: Explaining) -> tuple[Setting, dict[str, Action]]:
    """The actions of the file and the flags. To order a group of dummies is to declare it."""
    actions: dict[str, Action] = {}
    for name, action in _given(asked.actions).items():
        columns = named_columns(setting, [name], "actions")
        if twice := actions.keys() & columns:
            raise InputError(f"`actions` names {quoted(min(twice))} twice: keep one of its tables")
        actions |= dict.fromkeys(columns, action)
    for option, move in (("only_up", "up"), ("only_down", "down"), ("fixed", "fixed")):
        for name in named_columns(setting, getattr(asked, option), option):
            action = actions.get(name, FREE)
            if action.move not in ("any", move) and move != "fixed":
                raise InputError(f"`{option}`: {quoted(name)} is also {action.move!r}: keep one")
            actions[name] = msgspec.structs.replace(action, move=move)
    groups = (_as_declared(group, actions) for group in setting.assumptions.theory.one_hot)
    setting = setting.under(setting.assumptions.with_groups(list(filter(None, groups))))
    grouped = {x: group for group in setting.assumptions.theory.one_hot for x in group.columns}
    for feature in (x for x in setting.features if x.name in actions):
        name, known, action = feature.name, feature.categories, actions[feature.name]
        if group := grouped.get(name):
            name, known = group.name, (*group.categories, *filter(None, [group.other]))
            action = msgspec.structs.replace(action, order=tuple(map(str, action.order)))
            actions[feature.name] = action
        if fault := _fault(action, known, is_whole=name in setting.assumptions.theory.integers):
            raise InputError(f"the action for {quoted(name)} {fault}")
    return setting, actions


def _given(actions: Any) -> dict[str, Action]:
    origin = "`actions`"
    if isinstance(actions, str | os.PathLike):
        origin = name_of(actions)
        try:
            actions = tomllib.loads(read_text(actions))
        except tomllib.TOMLDecodeError as error:
            raise InputError(f"{origin} is not valid TOML: {error}") from None
    if not isinstance(actions, Mapping | None):
        raise InputError("`actions` must be a TOML file, or a dict with a dict for each column")
    found = {}
    for name, table in (actions or {}).items():
        try:
            plain = msgspec.to_builtins(table, enc_hook=lambda x: x.tolist())
            found[str(name)] = msgspec.convert(plain, Action)
        except (msgspec.ValidationError, AttributeError) as error:
            raise InputError(
                f"{origin}, under {quoted(name)}: {error}. A column takes "
                f"{', '.join(Action.__struct_fields__)}, and its move is up, down, any or fixed"
            ) from None
    return found


def _as_declared(group: OneHot, actions: Actions) -> OneHot | None:
    """None for a guessed group of which the user moves a dummy as a number."""
    own = [actions.get(name, FREE) for name in group.columns]
    if group.source != "guess" or all(x.is_free or x.move == "fixed" for x in own):
        return group
    return replace(group, source="declared") if any(x.order for x in own) else None


def _fault(action: Action, categories: tuple[Value, ...] | None, *, is_whole: bool) -> str | None:
    if action.min is not None and action.max is not None and action.min > action.max:
        return "has a min above its max: swap them"
    if categories is None:
        if is_whole and (action.step or 1) % 1:
            return "has a step with a fraction, and the column is declared whole: change one"
        return "has an order, but the model reads numbers: leave it out" if action.order else None
    if strange := [x for x in action.order if x not in categories]:
        return f"has {quoted(strange[0])} in its order: the categories are {listed(categories)}"
    if len(set(action.order)) < len(action.order):
        return "has a category twice in its order: keep one"
    if action.step or not (action.order or action.is_free or action.move == "fixed"):
        return "treats categories as numbers: list them in an order, lowest first, with no step"
    return None
