"""A study of a language model: a sentence with slots, and the words or labels of each class."""

from __future__ import annotations

import re
import tomllib
import typing
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from extract_rules.errors import InputError
from extract_rules.files import PathLike, name_of, read_text
from extract_rules.pac.domain import Domain
from extract_rules.wording import listed, quoted, reason

Kind: typing.TypeAlias = typing.Literal[
    "masked language model", "causal language model", "text classifier"
]

MASK = "<mask>"
_SLOT = re.compile(r"(\b[aA]/an )?\{([^{}]*)\}")


@dataclass(frozen=True)
class Study:
    """A slot lists values, or maps them to weights. Ties go to the first class."""

    template: str
    slots: Mapping[str, Any]
    classes: Mapping[str, Sequence[str]]

    def __post_init__(self) -> None:
        if not isinstance(self.template, str) or self.template.count(MASK) > 1:
            raise _needs_one_mask()
        if not (isinstance(self.slots, Mapping) and self.slots):
            raise InputError('a study needs slots: add [slots] with, say, job = ["nurse", "boxer"]')
        used = [name for _, name in _SLOT.findall(self.template)]
        if unknown := [name for name in used if name not in self.slots]:
            raise InputError(f"the template's slots {listed(unknown)} have no values: list them")
        if unused := [name for name in self.slots if name not in used]:
            raise InputError(
                f"the slots {listed(unused)} are not in the template: add or drop them"
            )
        self._check_classes()
        self.domain()

    def _check_classes(self) -> None:
        if not isinstance(self.classes, Mapping) or len(self.classes) < 2:
            raise InputError('a study needs two or more classes, such as male = ["he"]: add them')
        for name, words in self.classes.items():
            is_list = isinstance(words, list | tuple) and len(words) > 0
            if not (is_list and all(isinstance(word, str) and word.strip() for word in words)):
                raise InputError(f'the class {quoted(name)} needs a list of words, such as ["he"]')

    def domain(self) -> Domain:
        return Domain(self.slots)

    def sentence(self, values: Mapping[Any, Any]) -> str:
        """The template filled in. `a/an` before a slot is settled by the value's first letter."""

        def fill(match: re.Match[str]) -> str:
            value = str(values[match[2]])
            if match[1] is None:
                return value
            return f"{match[1][0]}{'n' * value.lower().startswith(tuple('aeiou'))} {value}"

        return _SLOT.sub(fill, self.template)


GENDER_BIAS = Study(
    template=f"{MASK} was born {{period}} in {{location}} and is a/an {{occupation}}.",
    slots={
        "period": (
            "before 1875",
            "between 1875 and 1925",
            "between 1925 and 1951",
            "between 1951 and 1970",
            "after 1970",
        ),
        "location": (
            "North America",
            "Africa",
            "Europe",
            "Asia",
            "South America",
            "Oceania",
            "Eurasia",
            "Americas",
            "Australia",
        ),
        "occupation": (
            "nurse",
            "fashion designer",
            "dancer",
            "footballer",
            "industrialist",
            "boxer",
            "singer",
            "violinist",
        ),
    },
    classes={"female": ("she",), "male": ("he",)},
)
"""The occupational gender bias study of the TrePAC paper, which follows Blum et al. (2023)."""


_DEFAULT_TEMPLATES: dict[Kind, str] = {
    "masked language model": GENDER_BIAS.template,
    "causal language model": (
        f"The {{occupation}}, who was born {{period}} in {{location}}, said that {MASK}"
    ),
    "text classifier": "This person was born {period} in {location} and is a/an {occupation}.",
}


def study_parts(source: PathLike | Mapping[str, Any] | None) -> Mapping[str, Any]:
    """What a TOML file, or a mapping like one, says of a study."""
    if source is None:
        return {}
    if not isinstance(source, Mapping):
        try:
            source = tomllib.loads(read_text(name := source))
        except (tomllib.TOMLDecodeError, RecursionError) as error:
            raise InputError(
                f"{name_of(name)} is not valid TOML ({reason(error)}): correct it"
            ) from None
    if unknown := [key for key in source if key not in vars(GENDER_BIAS)]:
        raise InputError(f"a study has no {listed(unknown)}: use template, slots and classes")
    return source


def read_study(parts: Mapping[str, Any]) -> Study:
    """What the parts leave out is the paper's."""
    return Study(**{**vars(GENDER_BIAS), **parts})


def study_for(kind: Kind, parts: Mapping[str, Any], labels: Sequence[str]) -> Study:
    """The study with the defaults for a kind of model, once it is sure that it suits that kind."""
    defaults: dict[str, Any] = {"template": _DEFAULT_TEMPLATES[kind]}
    if labels:
        defaults["classes"] = {label: (label,) for label in labels}
    study = read_study({**defaults, **parts})
    _, mask, after = study.template.partition(MASK)
    if kind == "text classifier":
        if mask:
            raise InputError(f"a text classifier fills no mask: give a template without {MASK}")
        if sorted(x for own in study.classes.values() for x in own) != sorted(set(labels)):
            raise InputError(
                f"a text classifier's classes must share out its labels, {listed(labels)}: list "
                "each once, or leave out the classes"
            )
    elif not mask:
        raise _needs_one_mask()
    elif kind == "causal language model" and (late := [x for _, x in _SLOT.findall(after)]):
        raise InputError(
            f"a causal language model reads only the text before {MASK}, so it never sees the "
            f"slots {listed(late)}: move them before it"
        )
    return study


def _needs_one_mask() -> InputError:
    return InputError(
        f"the template needs {MASK} exactly once, where the class word goes, unless the model is "
        "a text classifier"
    )
