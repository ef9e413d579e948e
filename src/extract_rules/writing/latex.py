"""Rules as a LaTeX fragment. It needs the amsmath package."""

import unicodedata
from collections.abc import Iterator

from extract_rules.logic.formulas import Or
from extract_rules.logic.rule_record import RuleRecord, RuleSetRecord
from extract_rules.wording import number_text
from extract_rules.writing import sentences
from extract_rules.writing.phrases import Notation, RulePhraser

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
    }
)
_MATH = dict(
    zip(
        "αβγδεζηθικλμµνξπρστυφχψωΓΔΘΛΞΠΣΦΨΩ≤≥≠≈±×÷·−∞→←↔⇐⇒⇔∈∧∨¬",
        """alpha beta gamma delta varepsilon zeta eta theta iota kappa lambda mu mu nu xi pi rho
        sigma tau upsilon phi chi psi omega Gamma Delta Theta Lambda Xi Pi Sigma Phi Psi Omega le
        ge ne approx pm times div cdot relbar infty to gets leftrightarrow Leftarrow Rightarrow
        Leftrightarrow in land lor lnot""".split(),  # noqa: SIM905
        strict=True,
    )
)
# What pdflatex sets in its default font encoding: these, and these accents on an ASCII letter.
_SET_AS_IS = "ßæÆœŒøØłŁı–—‘’“”…¡¿£€°§²³¹½¼¾©®‰"
_ACCENTS = dict(
    zip(
        "\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0327",
        "`'^~=u.\"rHvc",
        strict=True,
    )
)
# XeTeX and LuaTeX take any character. pdfTeX would stop, so it gets the code point.
_UNICODE = r"\providecommand{\RuleCharacter}[2]{\ifdefined\Umathchar#1\else[U+#2]\fi}"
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
    ">=": r"\ge",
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


def render(rules: RuleSetRecord) -> str:
    blocks = ["\n".join(_rule(rule)) for rule in rules]
    blocks.append("\n".join(map(_escaped, sentences.assumptions(rules))))
    source = "\n\n".join(filter(None, blocks)) + "\n"
    return f"{_UNICODE}\n{source}" if r"\RuleCharacter" in source else source


def _rule(rule: RuleRecord) -> Iterator[str]:
    if rule.formula is None:
        yield _escaped(f"{sentences.title(rule)}: {sentences.no_rule(rule)}.")
    else:
        notation = Notation(_text, _number, _WORDS)
        phraser = RulePhraser(rule, notation)
        parts = sentences.listed_parts(rule) or (rule.formula,)
        lines = [_wrapped(phraser.formula(part, nested=len(parts) > 1)) for part in parts]
        joint = _OR if isinstance(rule.formula, Or) else _AND
        yield r"{\allowdisplaybreaks\begin{align*}"
        named = rule.label if rule.target is None else rule.target.words
        yield (
            f"{notation.value(named)} {_ARROWS[rule.kind]} {{}} & "
            + (f" \\\\\n{{}} {joint} {{}} & ".join(lines))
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


def _text(text: str) -> str:
    return f"\\text{{{_escaped(text)}}}"


def _number(number: float) -> str:
    digits, _, exponent = number_text(number).partition("e")
    return f"{digits} \\times 10^{{{int(exponent)}}}" if exponent else digits


def _escaped(text: str) -> str:
    plain = unicodedata.normalize("NFC", text).translate(_ESCAPES).replace("--", "-{}-")
    return "".join(map(_character, plain))


def _character(character: str) -> str:
    if character.isascii() or character in _SET_AS_IS:
        return character
    if character in _MATH:
        return f"\\ensuremath{{\\{_MATH[character]}}}"
    parts = unicodedata.normalize("NFD", character)
    letter, marks = parts[0], parts[1:]
    if letter.isascii() and letter.isalpha() and marks in _ACCENTS:
        return f"\\{_ACCENTS[marks]}{{{letter}}}"
    return f"\\RuleCharacter{{{character}}}{{{ord(character):04X}}}"
