"""Rules as a LaTeX fragment. It needs the amsmath package."""

from collections.abc import Iterator

from extract_rules.export import sentences
from extract_rules.export.names import number_text, value_text
from extract_rules.export.phrases import Notation, Phraser
from extract_rules.logic.formulas import Or
from extract_rules.logic.literals import Value
from extract_rules.logic.rules import Rule, RuleSet

_ESCAPES = str.maketrans(
    {character: f"\\{character}" for character in "#$%&_{}"}
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        '"': r"\texttt{\char34}",
        "`": r"\textasciigrave{}",
        "ε": r"\ensuremath{\varepsilon}",
        "δ": r"\ensuremath{\delta}",
    }
)
_ARROWS = {
    "strong": r"\Leftrightarrow",
    "right": r"\Leftarrow",
    "left": r"\Rightarrow",
    "approximate": r"\approx",
}
_AND, _OR = r"\land", r"\lor"
_WORDS = {
    "and": _AND,
    "or": _OR,
    "<=": r"\le",
    "!=": r"\ne",
    "in": r"\in",
    "not in": r"\notin",
    "{": r"\{",
    "}": r"\}",
    "*": r"\cdot",
    "always": r"\top",
    "never": r"\bot",
    "is missing": r"\text{ is missing}",
    "is present": r"\text{ is present}",
}
_SOURCE_WIDTH = 90


def render(rules: RuleSet) -> str:
    blocks = ["\n".join(_rule(rule)) for rule in rules]
    blocks.append("\n".join(map(_escaped, sentences.assumptions(rules.rules))))
    return "\n\n".join(filter(None, blocks)) + "\n"


def _rule(rule: Rule) -> Iterator[str]:
    if rule.formula is None:
        yield _escaped(f"{value_text(rule.label)}: {sentences.no_rule(rule)}.")
    else:
        phraser = Phraser(rule.assumptions.theory.one_hot, Notation(_value, _number, _WORDS))
        parts = sentences.listed_parts(rule) or (rule.formula,)
        lines = [_wrapped(phraser.formula(part, nested=len(parts) > 1)) for part in parts]
        joint = _OR if isinstance(rule.formula, Or) else _AND
        yield r"{\allowdisplaybreaks\begin{align*}"
        yield f"{_value(rule.label)} {_ARROWS[rule.kind]} {{}} & " + (
            f" \\\\\n{{}} {joint} {{}} & ".join(lines)
        )
        yield r"\end{align*}}"
    yield from map(_escaped, sentences.explanation(rule))


def _wrapped(formula: str) -> str:
    """Displayed mathematics never breaks by itself. Escaping keeps `\\land` out of any name."""
    first, *rest = formula.split(f" {_AND} ")
    lines = [first]
    for part in rest:
        if len(lines[-1]) + len(part) > _SOURCE_WIDTH:
            lines.append(r"& \quad {}")
        lines[-1] += f" {_AND} {part}"
    return " \\\\\n".join(lines)


def _value(value: Value) -> str:
    if isinstance(value, str | bool):
        return f"\\text{{{_escaped(value_text(value))}}}"
    return _number(value)


def _number(number: float) -> str:
    digits, _, exponent = number_text(number).partition("e")
    return f"{digits} \\times 10^{{{int(exponent)}}}" if exponent else digits


def _escaped(text: str) -> str:
    return text.translate(_ESCAPES).replace("--", "-{}-")
