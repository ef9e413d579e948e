"""What the command shows first where a strong rule is too long to read, or out of reach."""

from __future__ import annotations

import time
from collections.abc import Sequence
from dataclasses import dataclass, replace

from extract_rules.jobs.compiling import compile_kernels
from extract_rules.jobs.drawing import draw
from extract_rules.jobs.options import Running
from extract_rules.jobs.rules.searches import Progress, search_targets
from extract_rules.jobs.rules.typical import typical_rules
from extract_rules.logic.rule_record import RuleRecord
from extract_rules.problem.setting import Setting
from extract_rules.search.answer import kernels_for
from extract_rules.search.question import Question
from extract_rules.search.space.cell_space import Space
from extract_rules.trees.target import Target
from extract_rules.writing.sentences import is_long

_LONGEST_SHORT_RULE = 14
_FAR_TOO_LONG = 150
_LONGEST_FROM_THE_FILE = 10
_FEW_TREES, _FEW_INPUTS, _SECONDS_FOR_A_SMALL_MODEL = 10, 30_000, 10.0
_SHARE_FOR_A_GLANCE, _MOST_SECONDS_FOR_A_GLANCE = 0.05, 3.0
_SHARE_FOR_A_SHORT_RULE, _MOST_SECONDS_FOR_A_SHORT_RULE = 0.5, 60.0
_LEAST_SECONDS_FOR_WEAK_RULES = 1.0


def has_few_trees(setting: Setting) -> bool:
    return len(setting.ensemble.trees) < _FEW_TREES


def is_small(setting: Setting) -> bool:
    """Whether an exact rule for every input is worth waiting for."""
    space = Space(setting.ensemble, setting.assumptions)
    return has_few_trees(setting) or space.listed(_FEW_INPUTS) is not None


@dataclass
class FirstAnswer:
    """Searches for each target's strong rule, and within the same time limit for its stand-ins."""

    setting: Setting
    question: Question
    running: Running
    progress: Progress | None
    may_draw: bool
    interrupted: bool = False
    _deadline: float = 0.0

    def search(self, targets: Sequence[Target]) -> list[list[RuleRecord]]:
        """For each target, its strong rule and then any stand-ins."""
        # Asking the model about the rows is part of loading.
        _ = [*map(self.setting.mask, targets)]
        self._deadline = time.monotonic() + self.running.seconds
        if self.question.scope == "data":
            return self._on_rows(targets)
        if self.may_draw and self.setting.rows is None:
            return self._from_the_file(targets)
        return self._on_space(targets)

    @property
    def _left(self) -> float:
        return max(0.0, self._deadline - time.monotonic())

    def _run(
        self, question: Question, targets: Sequence[Target], seconds: float
    ) -> list[list[RuleRecord]]:
        if self.interrupted or not targets:
            return [[] for _ in targets]
        start = time.monotonic()
        compile_kernels(kernels_for(question))
        self._deadline += time.monotonic() - start
        progress = self.progress if question is self.question else None
        found, self.interrupted = search_targets(
            self.setting, question, targets, self.running, progress, seconds
        )
        return found

    def _on_rows(self, targets: Sequence[Target]) -> list[list[RuleRecord]]:
        # A rule only gets shorter, so one that is readable at a glance may have all the time.
        before = self._left
        glance = min(_SHARE_FOR_A_GLANCE * before, _MOST_SECONDS_FOR_A_GLANCE)
        exact = self._run(self.question, targets, glance)
        least_seconds = before - self._left
        question = replace(
            self._plain,
            knee=True,
            budget=_LONGEST_SHORT_RULE,
            neighbours=all(target.judges_any_row for target in targets),
        )
        unreadable = self._unreadable(targets, exact)
        seconds = min(_SHARE_FOR_A_SHORT_RULE * before, _MOST_SECONDS_FOR_A_SHORT_RULE)
        short = dict(zip(unreadable, self._run(question, unreadable, seconds), strict=True))
        is_hopeless = all((its[0].size or 0) > _FAR_TOO_LONG for its in exact)
        waits = not (is_hopeless and self.running.stops_early) and not self.interrupted
        if self._left > least_seconds and waits:
            again = self._run(self.question, targets, self._left)
            exact = [min(pair, key=_rank) for pair in zip(again, exact, strict=True)]
        return [
            its + [rule for rule in short.get(target, ()) if rule.size and is_long(its[0])]
            for target, its in zip(targets, exact, strict=True)
        ]

    @property
    def _plain(self) -> Question:
        """The user's limits, without what only a strong rule takes."""
        return replace(self.question, objective="literals", form="dnf", method="auto")

    def _unreadable(self, targets: Sequence[Target], found: list[list[RuleRecord]]) -> list[Target]:
        """The targets that need a short rule. Of two classes, one says it all: the rarer."""
        long = [target for target, its in zip(targets, found, strict=True) if is_long(its[0])]
        if len(targets) != 2:
            return long
        if len(long) < 2:
            return []
        return [min(reversed(long), key=lambda target: int(self.setting.mask(target).sum()))]

    def _from_the_file(self, targets: Sequence[Target]) -> list[list[RuleRecord]]:
        """A rule for drawn rows, unless the model is so small that its exact rule can be read."""
        exact: list[list[RuleRecord]] = [[] for _ in targets]
        if is_small(self.setting):
            seconds = _SECONDS_FOR_A_SMALL_MODEL if self.running.stops_early else self._left
            exact = self._run(self.question, targets, seconds)
            exact = [its if its[0].formula is not None else [] for its in exact]
        wanted = [x for x, its in zip(targets, exact, strict=True) if not its or is_long(its[0])]
        if not wanted or self.interrupted:
            if not any(exact):
                raise KeyboardInterrupt
            return exact
        drawn = draw(self.setting, self.question.seed)
        if len(wanted) == len(targets) == 2:
            wanted = [min(reversed(wanted), key=lambda target: target.mask(drawn.second).sum())]
        question = replace(self._plain, scope="data", knee=True, budget=_LONGEST_FROM_THE_FILE)
        seconds = max(self._left, _LEAST_SECONDS_FOR_WEAK_RULES)
        found, self.interrupted = typical_rules(
            drawn, question, wanted, self.running, None, seconds
        )
        short = dict(zip(wanted, found, strict=True))
        return [its + short.get(x, []) for x, its in zip(targets, exact, strict=True)]

    def _on_space(self, targets: Sequence[Target]) -> list[list[RuleRecord]]:
        found = dict(zip(targets, self._run(self.question, targets, self._left), strict=True))
        unanswered = [target for target, its in found.items() if its[0].status == "unknown"]
        # Left rules are quick, so they go first and leave most of their share.
        for question, share in (
            (replace(self._plain, weak="left"), 0.4),
            (replace(self._plain, weak="right"), 1.0),
        ):
            if self._left >= _LEAST_SECONDS_FOR_WEAK_RULES:
                weak = self._run(question, unanswered, share * self._left)
                for target, its in zip(unanswered, weak, strict=True):
                    found[target][1:1] = [rule for rule in its if rule.size]
        return list(found.values())


def _rank(found: Sequence[RuleRecord]) -> tuple[bool, float]:
    rule = found[0]
    value = rule.objective.value
    return rule.status not in ("optimal", "none"), float("inf") if value is None else value


def with_stand_ins(rules: Sequence[RuleRecord]) -> list[RuleRecord]:
    """Each strong rule, holding those that follow it."""
    nested: list[RuleRecord] = []
    for rule in rules:
        if rule.kind == "strong" or not nested or nested[-1].label != rule.label:
            nested.append(rule)
        else:
            nested[-1] = replace(nested[-1], _stand_ins=(*nested[-1]._stand_ins, rule))
    return nested
