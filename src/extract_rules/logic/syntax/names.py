"""The names that a theory may use, and the nearest one to a name that it may not."""

from __future__ import annotations

import difflib
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence

from extract_rules.errors import InputError
from extract_rules.logic.features import Feature
from extract_rules.logic.formulas import Formula, literals
from extract_rules.logic.functions import Functions
from extract_rules.logic.literals import Function, Value, columns_of
from extract_rules.logic.theory import OneHot
from extract_rules.wording import listed, quoted

TRUTH_WORDS = {"yes": True, "true": True, "no": False, "false": False}


class Names:
    """Features, functions, and the attributes that dummy columns such as `sex_male` spell out."""

    def __init__(
        self, features: Sequence[Feature], functions: Functions | None, one_hot: Iterable[OneHot]
    ) -> None:
        self.features = {feature.name: feature for feature in features}
        self.functions = dict(functions or {})
        self.dummies: dict[str, dict[str, str]] = defaultdict(dict)
        for feature in features:
            if feature.categories is None:
                for cut in re.finditer("(?<=.)[_=](?=.)", feature.name):
                    attribute, category = feature.name[: cut.start()], feature.name[cut.end() :]
                    self.dummies[attribute][category] = feature.name
        self.grouped: set[str] = set()
        self.attributes: set[str] = set()
        for group in one_hot:
            self.attributes.add(group.name)
            self.dummies[group.name] |= dict(zip(group.categories, group.columns, strict=True))
            self.grouped.update(group.columns)
        self.all = {*self.features, *self.functions, *self.dummies}

    def unknown_feature(self, name: str) -> str:
        return f"the model has no feature {quoted(name)}: {nearest(name, self.features)}"


def spellings(categories: Sequence[Value]) -> dict[str, Value]:
    """Each way to write each category."""
    spelled: dict[str, Value] = {}
    for category in categories:
        if isinstance(category, bool):
            spelled |= {word: truth for word, truth in TRUTH_WORDS.items() if truth == category}
        elif not isinstance(category, str) and float(category).is_integer():
            spelled |= {str(int(category)): category, f"{int(category)}.0": category}
    return spelled | {str(category): category for category in categories}


def nearest(name: str, known: Collection[str]) -> str:
    """The remedy for a misspelt name."""
    folded = {other.casefold(): other for other in known}
    wanted = name.casefold()
    close = difflib.get_close_matches(wanted, folded, n=1)
    close = close or [other for other in folded if wanted and wanted in other]
    return f"did you mean {quoted(folded[close[0]])}?" if close else f"use one of {listed(known)}"


def check_against(formula: Formula, features: Sequence[Feature], what: str) -> None:
    """Refuse a ready-made formula that does not fit the model's features."""
    known = {feature.name: feature for feature in features}
    for literal in literals(formula):
        subject = literal.feature
        for name in columns_of(subject):
            if name not in known:
                raise InputError(
                    f"{what} tests {quoted(name)}, which the model lacks: {nearest(name, known)}"
                )
            if known[name].categories is None or isinstance(subject, Function):
                fits = not any(isinstance(member, str) for member in literal.members)
            else:
                fits = subject == name and not literal.is_threshold
            if not fits:
                raise InputError(
                    f"{what} and the model differ on whether {quoted(name)} holds numbers or "
                    "categories: check that they belong together"
                )
