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

MASK, TEMPLATE = "<mask>", "template"
_SLOT = re.compile(r"(\b[aA]/an )?\{([^{}]*)\}")


@dataclass(frozen=True)
class Study:
    """A slot lists values, or maps them to weights. Ties go to the first class.

    With several templates, the one that is used is one more variable.
    """

    templates: Sequence[str]
    slots: Mapping[str, Any]
    classes: Mapping[str, Sequence[str]]

    def __post_init__(self) -> None:
        given = self.templates if isinstance(self.templates, list | tuple) else ()
        if not given or not all(isinstance(x, str) for x in given) or len(set(given)) < len(given):
            raise InputError('the templates must be different texts, as in ["<mask> is {job}."]')
        if any(template.count(MASK) > 1 for template in self.templates):
            raise _needs_one_mask()
        if not (isinstance(self.slots, Mapping) and self.slots):
            raise InputError('a study needs slots: add [slots] with, say, job = ["nurse", "boxer"]')
        if self.wordings and TEMPLATE in self.slots:
            raise InputError(f"with several templates, no slot may be called {TEMPLATE}: rename it")
        used = [name for template in self.templates for _, name in _SLOT.findall(template)]
        if unknown := [name for name in used if name not in self.slots]:
            raise InputError(f"the template's slots {listed(unknown)} have no values: list them")
        if unused := [name for name in self.slots if name not in used]:
            raise InputError(
                f"the slots {listed(unused)} are not in the template: add or drop them"
            )
        check_classes(self.classes)
        self.domain()

    @property
    def wordings(self) -> dict[str, str]:
        """Each template by its short name, if there are several."""
        named = {f"t{number}": text for number, text in enumerate(self.templates, 1)}
        return named if len(named) > 1 else {}

    def domain(self) -> Domain:
        return Domain(
            {**self.slots, TEMPLATE: list(self.wordings)} if self.wordings else self.slots
        )

    def sentence(self, values: Mapping[Any, Any]) -> str:
        """The template filled in. `a/an` before a slot is settled by the value's first letter."""

        def fill(match: re.Match[str]) -> str:
            value = str(values[match[2]])
            if match[1] is None:
                return value
            return f"{match[1][0]}{'n' * value.lower().startswith(tuple('aeiou'))} {value}"

        wordings = self.wordings
        if wordings and values[TEMPLATE] not in wordings:
            raise InputError(
                f"the template {quoted(values[TEMPLATE])} is not one of {listed(wordings)}"
            )
        return _SLOT.sub(fill, wordings[values[TEMPLATE]] if wordings else self.templates[0])


def check_classes(classes: Any) -> None:
    if not isinstance(classes, Mapping) or len(classes) < 2:
        raise InputError('a study needs two or more classes, such as male = ["he"]: add them')
    for name, words in classes.items():
        is_list = isinstance(words, list | tuple) and len(words) > 0
        if not (is_list and all(isinstance(word, str) and word.strip() for word in words)):
            raise InputError(f'the class {quoted(name)} needs a list of words, such as ["he"]')


GENDER_BIAS = Study(
    templates=(f"{MASK} was born {{period}} in {{location}} and is a/an {{occupation}}.",),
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
    "masked language model": GENDER_BIAS.templates[0],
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
    if unknown := [key for key in source if key not in (TEMPLATE, *vars(GENDER_BIAS))]:
        raise InputError(f"a study has no {listed(unknown)}: use templates, slots and classes")
    if TEMPLATE in source and "templates" in source:
        raise InputError("a study has both template and templates: list them all in templates")
    return _with_templates(source)


def _with_templates(parts: Mapping[str, Any]) -> dict[str, Any]:
    """One template may stand alone, under either key."""
    renamed = {"templates" if key == TEMPLATE else key: value for key, value in parts.items()}
    return {
        key: [x] if key == "templates" and isinstance(x, str) else x for key, x in renamed.items()
    }


def read_study(parts: Mapping[str, Any]) -> Study:
    """What the parts leave out is the paper's."""
    return Study(**{**vars(GENDER_BIAS), **_with_templates(parts)})


def study_for(kind: Kind, parts: Mapping[str, Any], labels: Sequence[str]) -> Study:
    """The study with the defaults for a kind of model, once it is sure that it suits that kind."""
    classes = classes_for(parts, labels)
    study = read_study({"templates": [_DEFAULT_TEMPLATES[kind]], **parts, "classes": classes})
    for _, mask, after in (template.partition(MASK) for template in study.templates):
        if kind == "text classifier" and mask:
            raise InputError(f"a text classifier fills no mask: give a template without {MASK}")
        if kind != "text classifier" and not mask:
            raise _needs_one_mask()
        if kind == "causal language model" and (late := [x for _, x in _SLOT.findall(after)]):
            raise InputError(
                f"a causal language model reads only the text before {MASK}, so it never sees the "
                f"slots {listed(late)}: move them before it"
            )
    return study


def classes_for(parts: Mapping[str, Any], labels: Sequence[str]) -> Mapping[str, Sequence[str]]:
    """`labels` are a text classifier's."""
    classes = parts.get("classes", {x: (x,) for x in labels} or GENDER_BIAS.classes)
    check_classes(classes)
    if labels and sorted(x for own in classes.values() for x in own) != sorted(set(labels)):
        raise InputError(
            f"a text classifier's classes must share out its labels, {listed(labels)}: list "
            "each once, or leave out the classes"
        )
    return dict(classes)


def _needs_one_mask() -> InputError:
    return InputError(
        f"a template needs {MASK} exactly once, where the class word goes, unless the model is "
        "a text classifier"
    )
