"""Certificates for rules: what `holdout`, `unseen`, `epsilon` and `delta` do to a search."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

from extract_rules.errors import InputError
from extract_rules.inputs.tables import read_table
from extract_rules.logic.rules import Rule
from extract_rules.minimize.question import Question
from extract_rules.minimize.setting import Setting
from extract_rules.pac.bounds import DEFAULT_DELTA, check_probability
from extract_rules.pac.holdout import Holdout, check_one_source, given_holdout, set_aside
from extract_rules.pac.inheritance import relate_to_black_box
from extract_rules.pac.rule_certificates import Examiner


@dataclass(frozen=True, eq=False)
class Certification:
    """What to search, so that the holdout plays no part, and how to certify what is found."""

    setting: Setting
    question: Question
    holdout: Holdout | None = None
    epsilon: float | None = None
    delta: float = DEFAULT_DELTA
    picks_smallest: bool = False

    def finish(self, found: Sequence[Sequence[Rule]]) -> list[Rule]:
        """The rules to report, given the search's rules for each class that was asked for."""
        if self.holdout is None:
            rules = [rule for of_class in found for rule in of_class]
        else:
            rules = self._examine(self.holdout, [of_class for of_class in found if of_class])
        return [relate_to_black_box(rule, self.setting.model) for rule in rules]

    def _examine(self, holdout: Holdout, found: Sequence[Sequence[Rule]]) -> list[Rule]:
        setting = self.setting
        predicted = setting.predictor.on_rows(holdout.rows)
        rules: list[Rule] = []
        for of_class in found:
            examiner = Examiner(
                holdout=holdout,
                in_class=predicted == setting.ensemble.classes.index(of_class[0].label),
                against="model" if setting.model.surrogacy is None else "surrogate",
                epsilon=self.epsilon,
                delta=self.delta,
                classes=len(found),
            )
            if self.picks_smallest:
                rules.append(examiner.smallest_certified(of_class))
            else:
                rules.extend(examiner.certify_each(of_class))
        if not holdout.unseen:
            return rules
        note = f"{len(holdout.rows):,} rows of the data were set aside before the search."
        return [replace(rule, notes=(*rule.notes, note)) for rule in rules]


def plan_certification(
    setting: Setting,
    question: Question,
    *,
    holdout: object = None,
    unseen: bool = False,
    epsilon: float | None = None,
    delta: float | None = None,
) -> Certification:
    """Check the options, and read or set aside the holdout. Every search goes through this."""
    check_one_source(holdout, unseen)
    for flag, value in (("--epsilon", epsilon), ("--delta", delta)):
        if value is not None:
            check_probability(flag, value)
            if holdout is None and not unseen:
                raise InputError(
                    f"{flag} needs rows that the model has not seen: add --holdout FILE, or "
                    "--unseen if it was not trained on --data"
                )
    if holdout is not None:
        held = given_holdout(read_table(holdout, setting.ensemble.features), setting.rows)
    elif unseen:
        setting, held = _split(setting, question)
    else:
        return Certification(setting, question)
    picks_smallest = epsilon is not None and _leaves_size_open(question)
    if picks_smallest:
        question = replace(question, frontier=True)
    return Certification(setting, question, held, epsilon, delta or DEFAULT_DELTA, picks_smallest)


def _split(setting: Setting, question: Question) -> tuple[Setting, Holdout]:
    if setting.rows is None:
        raise InputError("--unseen sets part of the rows aside: add --data FILE")
    if question.row is not None:
        raise InputError("--unseen might set the --row aside: use --holdout FILE instead")
    rows, held = set_aside(setting.rows, question.seed)
    return replace(setting, rows=rows), held


def _leaves_size_open(question: Question) -> bool:
    """Whether ε is to choose the rule. Where other options do, ε only tests their choice."""
    return question == Question(
        weak=question.weak,
        budget=question.budget,
        seed=question.seed,
        threads=question.threads,
    )
