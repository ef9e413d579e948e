"""Certificates for rules: what `holdout`, `unseen`, `epsilon` and `delta` do to a search."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace

from extract_rules.errors import InputError
from extract_rules.logic.rule_record import RuleRecord
from extract_rules.pac.holdout import Holdout, check_one_source, given_holdout, set_aside
from extract_rules.pac.inheritance import RecordedTest, recorded_test, relate_to_black_box
from extract_rules.pac.options import Certifying
from extract_rules.pac.plan import DEFAULT_DELTA
from extract_rules.pac.rule_certificates import HoldoutTest
from extract_rules.problem.options import Targeting
from extract_rules.problem.setting import Setting
from extract_rules.problem.targets import Problem
from extract_rules.search.question import AIMS, LIMITS, Question
from extract_rules.trees.target import Target


@dataclass(frozen=True, eq=False)
class Certification:
    """What to search, so that the holdout plays no part, and how to certify what is found."""

    setting: Setting
    question: Question
    holdout: Holdout | None = None
    epsilon: float | None = None
    delta: float = DEFAULT_DELTA
    picks_smallest: bool = False
    recorded: RecordedTest | None = None
    """Given this, rules about a surrogate are tested against its black box."""
    was_split: bool = False

    def finish(self, found: Mapping[Target, Sequence[RuleRecord]]) -> list[RuleRecord]:
        """The rules to report, given the search's rules for each target that was asked for."""
        if self.holdout is None:
            rules = [rule for of_class in found.values() for rule in of_class]
        else:
            rules = self._examine(
                self.holdout, {target: its for target, its in found.items() if its}
            )
        return [relate_to_black_box(rule, self.setting.model) for rule in rules]

    def _examine(
        self, holdout: Holdout, found: Mapping[Target, Sequence[RuleRecord]]
    ) -> list[RuleRecord]:
        setting = self.setting
        rules: list[RuleRecord] = []
        for target, of_class in found.items():
            test = HoldoutTest(
                holdout=holdout,
                in_class=target.mask(holdout.rows),
                against="model" if setting.model.surrogacy is None else "surrogate",
                epsilon=self.epsilon,
                delta=self.delta,
                shared_among=len(found),
            )
            if (recorded := self.recorded) is not None:
                test = replace(
                    test,
                    in_class=recorded.answers == target.label,
                    against="black box",
                    shared_among=len(found) * recorded.looks,
                )
            if self.picks_smallest:
                rules.append(test.smallest_certified(of_class))
            else:
                rules.extend(test.certify_each(of_class))
        if not self.was_split:
            return rules
        note = f"{len(holdout.rows):,} rows of the data were set aside before the search."
        return [replace(rule, notes=(*rule.notes, note)) for rule in rules]


def plan_certification(
    targets: Problem, asked: Sequence[Target], question: Question, options: Certifying
) -> Certification:
    """Check the options, and read or set aside the holdout. Every search goes through this."""
    setting = targets.setting
    holdout, epsilon, delta = options.holdout, options.epsilon, options.delta
    check_one_source(holdout, unseen=options.unseen)
    recorded = _recorded(targets, question, options)
    if holdout is None and not options.unseen and recorded is None and (epsilon or delta):
        raise InputError(
            f"`{'epsilon' if epsilon else 'delta'}` needs rows that the model has not seen: "
            "add `holdout`, or `unseen=True` if it was not trained on `data`"
        )
    if holdout is not None:
        held = given_holdout(targets.read(holdout), setting.rows)
    elif options.unseen:
        setting, held = _split(setting, question)
    elif recorded is not None:
        setting, held = replace(setting, rows=recorded.rows), recorded.holdout
    else:
        return Certification(setting, question)
    picks_smallest = epsilon is not None and _leaves_size_open(question)
    if picks_smallest:
        # Candidates that fit the neighbours too do better on the holdout.
        can_ask = all(target.judges_any_row for target in asked)
        question = replace(question, frontier=True, neighbours=question.neighbours or can_ask)
    was_split = setting.rows is not targets.setting.rows
    return Certification(
        setting,
        question,
        held,
        epsilon,
        delta or DEFAULT_DELTA,
        picks_smallest,
        recorded,
        was_split,
    )


def _recorded(targets: Problem, question: Question, options: Certifying) -> RecordedTest | None:
    """A search on every input is steered by all the queried examples, the held-out ones too."""
    rows, has_own = targets.setting.rows, options.holdout is not None or options.unseen
    if has_own or rows is None or question.scope != "data" or targets.targeting != Targeting():
        return None
    may_split = bool(options.epsilon or options.delta) and question.row is None
    return recorded_test(targets.setting.model, rows, may_split=may_split)


def _split(setting: Setting, question: Question) -> tuple[Setting, Holdout]:
    if setting.rows is None:
        raise InputError("`unseen` sets part of the rows aside: add `data`")
    if question.row is not None:
        raise InputError("`unseen` might set the `row` aside: use `holdout` instead")
    rows, held = set_aside(setting.rows, question.seed)
    return replace(setting, rows=rows), held


def _leaves_size_open(question: Question) -> bool:
    """Whether ε is to choose the rule. Where other options do, ε only tests their choice."""
    kept = ("weak", "budget", "seed", "threads", *LIMITS, *AIMS)
    return question.scope == "data" and all(
        getattr(question, x.name) == x.default for x in fields(question) if x.name not in kept
    )
