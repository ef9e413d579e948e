"""The largest non-trivial cover with a few terms, by MaxSAT over a slot for each term.

Each condition that says "some input exists" gets an unknown input as its witness. The theory is
learnt as it is needed: literals that it does not allow together are barred from every term and
every witness. The inputs of the class are likewise added only when a proposal leaves them out.
"""

from __future__ import annotations

from contextlib import suppress
from itertools import pairwise, permutations

from extract_rules.logic.formulas import Term, dnf
from extract_rules.search.longest.conditions import implies, without
from extract_rules.search.longest.vocabulary import Escape, Input, Largest, Vocabulary, Witness
from rule_solvers.clock import Clock, check_time
from rule_solvers.sat.clauses import Cnf, TooLargeError
from rule_solvers.sat.maxsat import minimise
from rule_solvers.sat.solver import Assignment

_MOST_SLOTS = 32


def largest_in_slots(
    vocabulary: Vocabulary, escape: Escape, terms: int, least: int, maximise: bool, clock: Clock
) -> Largest:
    """Search among DNFs of at least `least` literals; without `maximise`, any of them will do."""
    slots = min(terms, _MOST_SLOTS)
    capacity = slots * len(vocabulary.directions)
    largest = Largest(None, capacity)
    with suppress(TimeoutError, TooLargeError):
        encoding = _Slots(vocabulary, escape, slots, clock)
        found = minimise(
            encoding.cnf,
            encoding.idle,
            clock.share(quiet=True),
            below=max(0, capacity - least + 1),
            enough=0 if maximise else capacity,
            accept=encoding.accept,
        )
        best = None if found.assignment is None else encoding.terms(found.assignment)
        largest = Largest(best, capacity - found.bound)
    return largest if slots == terms else Largest(largest.terms, terms * len(vocabulary.directions))


class _Slot:
    """A term. `entails(literal)`: its bound in that direction is the literal or a tighter one."""

    def __init__(self, vocabulary: Vocabulary, cnf: Cnf) -> None:
        self._vocabulary, self._cnf = vocabulary, cnf
        letters = len(vocabulary.letters)
        self._middle = cnf.block(2 * letters + 1)[letters]
        self.used = self._middle
        for direction in vocabulary.directions:
            cnf.extend((-self.entails(a), self.entails(b)) for a, b in pairwise(direction))
            cnf.add(-self.entails(direction[-1]), self.used)
        cnf.extend((-self.entails(n), -self.entails(-n)) for n in range(1, letters + 1))

    def entails(self, literal: int) -> int:
        return self._middle + literal

    def literals(self, model: Assignment) -> list[int]:
        return [
            next(literal for literal in direction if self.entails(literal) in model)
            for direction in self._vocabulary.directions
            if self.entails(direction[-1]) in model
        ]

    def forbid(self, clash: tuple[int, ...]) -> None:
        """Bar the literals together, and any one's negation beside the rest, which imply it."""
        self._cnf.add(*(-self.entails(literal) for literal in clash))
        for literal in clash:
            rest = [other for other in clash if other != literal]
            direction = self._vocabulary.direction[-literal]
            if not any(other in direction for other in rest):
                tighter = [self.entails(-literal - 1)] if -literal - 1 in direction else []
                self._cnf.add(*(-self.entails(x) for x in (*rest, -literal)), *tighter)

    def admit(self, witness: Witness, when: int) -> None:
        self._cnf.extend(
            (-when, -self.entails(literal), witness.holds(literal))
            for literal in self._vocabulary.literal
        )

    def shut_out(self, witness: Witness, when: int) -> None:
        """In some direction, the bound is tighter than any literal that the witness satisfies."""
        reasons = self._cnf.block(len(self._vocabulary.directions))
        self._cnf.add(-when, *reasons)
        for reason, direction in zip(reasons, self._vocabulary.directions, strict=True):
            self._cnf.add(-reason, -witness.holds(direction[0]))
            self._cnf.add(-reason, self.entails(direction[-1]))
            self._cnf.extend(
                (-reason, -witness.holds(loose), self.entails(tight))
                for tight, loose in pairwise(direction)
            )


class _Slots:
    def __init__(self, vocabulary: Vocabulary, escape: Escape, slots: int, clock: Clock) -> None:
        self._vocabulary, self._escape = vocabulary, escape
        self.cnf = Cnf()
        self._slots = [_Slot(vocabulary, self.cnf) for _ in range(slots)]
        self.idle = [-s.entails(d[-1]) for s in self._slots for d in vocabulary.directions]
        self._clashes: dict[frozenset[int], None] = {}
        self._witnesses: list[Witness] = []
        self._has_input = False
        self.cnf.extend((-later.used, earlier.used) for earlier, later in pairwise(self._slots))
        for pair in vocabulary.rivals():
            self._learn(pair)
        outsider = self._witness()
        for slot in self._slots:
            check_time(clock)
            slot.shut_out(outsider, slot.used)

    def terms(self, model: Assignment) -> tuple[Term, ...]:
        used = (slot for slot in self._slots if slot.used in model)
        return tuple(self._vocabulary.term(slot.literals(model)) for slot in used)

    def accept(self, model: Assignment) -> bool:
        """Whether the model is a non-trivial cover. If it is not, add clauses that say why."""
        clauses, terms = len(self.cnf), self.terms(model)
        for witness in self._witnesses:
            self._learn(witness.clash(model))
        for slot in self._slots[: len(terms)]:
            self._check_term(slot.literals(model))
        if len(self.cnf) == clauses:
            for first, second in permutations(range(len(terms)), 2):
                if implies(self._vocabulary.possible, terms[first], terms[second]):
                    self._tell_apart(self._slots[first], self._slots[second])
        if len(self.cnf) == clauses:
            for escaped in self._escape(dnf(terms)):
                self._cover(escaped)
        return len(self.cnf) == clauses

    def _check_term(self, literals: list[int]) -> None:
        while (clash := self._vocabulary.clash(literals)) is not None:
            self._learn(clash)
            literals = [literal for literal in literals if literal != clash[-1]]
        vocabulary = self._vocabulary
        term = tuple(vocabulary.literal[literal] for literal in literals)
        for index, literal in enumerate(literals):
            if not vocabulary.possible.allows_adding(
                without(term, index), vocabulary.literal[-literal]
            ):
                self._learn(vocabulary.clash(-x if x == literal else x for x in literals))

    def _learn(self, clash: tuple[int, ...] | None) -> None:
        if clash is not None and frozenset(clash) not in self._clashes:
            self._clashes[frozenset(clash)] = None
            for slot in self._slots:
                slot.forbid(clash)
            for witness in self._witnesses:
                witness.forbid(clash)

    def _witness(self) -> Witness:
        witness = Witness(self._vocabulary, self.cnf)
        for clash in self._clashes:
            witness.forbid(clash)
        self._witnesses.append(witness)
        return witness

    def _tell_apart(self, first: _Slot, second: _Slot) -> None:
        witness, both = self._witness(), self.cnf.new()
        self.cnf.add(-first.used, -second.used, both)
        first.admit(witness, both)
        second.shut_out(witness, both)

    def _cover(self, escaped: Input) -> None:
        vocabulary = self._vocabulary
        loosest_failing = [
            next((n for n in reversed(direction) if not escaped(vocabulary.literal[n])), 0)
            for direction in vocabulary.directions
        ]
        # The slots are alike, so the first input may as well go in the first of them.
        slots = self._slots if self._has_input else self._slots[:1]
        self._has_input = True
        holders = self.cnf.block(len(slots))
        self.cnf.add(*holders)
        for slot, holds in zip(slots, holders, strict=True):
            self.cnf.add(-holds, slot.used)
            self.cnf.extend((-holds, -slot.entails(n)) for n in loosest_failing if n)
