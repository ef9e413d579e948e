"""Targets that are not a plain class, in words: each a clause that is true of some inputs."""

from collections.abc import Mapping, Sequence
from typing import Literal

from extract_rules.logic.literals import Value
from extract_rules.logic.rule_record import TargetName
from extract_rules.wording import name_text, number_text, value_text


def decision(
    target: TargetName, label: Value, subject: str, class_names: Mapping[Value, str] | None = None
) -> str:
    """One model's decision `label`, under the target's cut-off or range."""
    named = class_names or {}
    if target.threshold is not None and target.label is not None:
        side = "at least" if label == target.label else "less than"
        chance = f"a probability of {side} {number_text(target.threshold)}"
        return f"{subject} gives {_class(named.get(target.label, target.label))} {chance}"
    if target.above is None and target.below is None:
        return f"{subject} says {value_text(named.get(label, label))}"
    return f"{subject} {'predicts' if label else 'does not predict'} {_range(target)}"


def short_decision(target: TargetName, label: Value, named: Mapping[Value, str]) -> str:
    name = value_text(named.get(label, label))
    if target.threshold is not None and label == target.label:
        return f"{name} (at a probability of {number_text(target.threshold)} or more)"
    is_range = target.above is not None or target.below is not None
    return f"{'' if label else 'not '}{_range(target)}" if is_range else name


def difference(
    target: TargetName, cut_class: Value | None, names: Sequence[str], named: Mapping[Value, str]
) -> str:
    """Where a model differs from another, or from the truth. `cut_class` has the threshold."""
    label, truth = target.label, target.errors and name_text(target.errors)
    is_range = target.above is not None or target.below is not None
    if label is not None:
        first = decision(target, label, names[0], named)
        if not truth:
            return f"{first}, but {names[1]} {'does' if is_range and not label else 'does not'}"
        if is_range:
            return f"{first}, but {truth} is {'not' if label else 'so'}"
        return f"{first}, but {truth} is not {value_text(label)}"
    cut = ""
    if target.threshold is not None and cut_class is not None:
        whose = _class(named.get(cut_class, cut_class))
        cut = f" at a cut-off of {number_text(target.threshold)} for {whose}"
    if truth:
        about = f"whether {truth} is {_range(target)}" if is_range else truth
        return f"{names[0]} is wrong about {about}{cut}"
    if is_range:
        return f"only one of {names[0]} and {names[1]} predicts {_range(target)}"
    return f"{names[0]} and {names[1]} decide differently{cut}"


def stated(target: TargetName | None, truth: Literal["", "not", "never"], ending: str) -> str:
    """A sentence that the model predicts the class, or that another target holds."""
    if target is not None:
        return f"It is {truth}{' ' * bool(truth)}so that {target.words}{ending}"
    verb = {"": "predicts", "not": "does not predict", "never": "never predicts"}[truth]
    return f"The model {verb} this class{ending}"


def _class(label: Value) -> str:
    return value_text(label) if isinstance(label, str) else f"class {value_text(label)}"


def _range(target: TargetName) -> str:
    ends = (("more than", target.above), ("less than", target.below))
    return " and ".join(f"{side} {number_text(end)}" for side, end in ends if end is not None)
