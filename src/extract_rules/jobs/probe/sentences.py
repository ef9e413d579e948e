"""The user's own sentences: label them, and find a short rule in their other columns."""

from __future__ import annotations

import re
import warnings
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from typing import Any

import numpy as np
import pandas as pd

from extract_rules.errors import ExtractRulesWarning, InputError
from extract_rules.jobs.probe.labeller import Chances, Labeller, SentenceError, checkpoint_of
from extract_rules.jobs.probe.questions import AGREE, swaps, with_probabilities
from extract_rules.jobs.probe.study import MASK, Kind, classes_for
from extract_rules.jobs.rules import run as rules
from extract_rules.jobs.rules.result import RuleSet
from extract_rules.logic.features import Tokenizer, WordCount
from extract_rules.logic.rule_record import rule_set
from extract_rules.problem.preparation import prepare
from extract_rules.search.question import Question
from extract_rules.tables.answers import AnswerColumn, without
from extract_rules.tables.reading import open_sheet, read_table
from extract_rules.tables.words import count_words
from extract_rules.wording import counted, quoted

_LONGEST_RULE, _LEAST_ROWS = 12, 6
_MOST_WORDS, _LEAST_USES = 400, 5
_TOKENIZER = Tokenizer(
    r"(?<![<\w])\w+\b", lowercase=True, strip_accents=None, stop_words=(), ngram_range=(1, 1)
)
"""It passes over the mask."""


class Sentences:
    def __init__(self, data: Any, column: str, *, words: bool) -> None:
        self._sheet = open_sheet(data, [column])
        self._column, self._name, self._words = (
            AnswerColumn.named(self._sheet, column),
            column,
            words,
        )
        self.texts = list(map(str, self._column.complete(self._column.labels(), "sentence")))
        self.others = pd.DataFrame(index=range(len(self.texts)))
        if len(self._sheet.data_columns()) > 1:
            self.others = pd.DataFrame(
                dict(read_table(without(self._sheet, [self._column])).columns)
            )
        elif not words:
            raise InputError(f"the rows have no column but {quoted(column)}: add some, or `words`")
        if len(self.texts) < _LEAST_ROWS:
            raise InputError(f"a rule and its test need at least {_LEAST_ROWS} sentences: add more")

    def labeller(self, name: Any, parts: Mapping[str, Any], **how: Any) -> Labeller:
        """Of a study's `parts`, only the classes count."""
        checkpoint = checkpoint_of(name)
        kind = checkpoint.kind_for(has_mask=all(MASK in text for text in self.texts))
        self._check_for(kind)
        classes = classes_for(parts, checkpoint.labels() if kind == "text classifier" else [])
        return Labeller(checkpoint, kind, classes, **how)

    def _check_for(self, kind: Kind) -> None:
        wanted = int(kind != "text classifier")
        for row, text in enumerate(self.texts):
            if (count := text.count(MASK)) != wanted:
                remedy = "put one where the class word goes" if wanted else "take it out"
                problem = f"a {kind} needs {'one' if wanted else 'no'} {MASK}, and this has {count}"
                raise self._sheet.error(row, self._column.position, f"{problem}: {remedy}")
        unread = sum(bool(re.search(r"\w", x.partition(MASK)[2])) for x in self.texts)
        if unread and kind == "causal language model":
            warnings.warn(
                f"a causal model reads only what comes before {MASK}, and words follow it in "
                f"{counted(unread, 'sentence')}",
                ExtractRulesWarning,
                stacklevel=2,
            )

    def probabilities(self, labeller: Labeller) -> Chances:
        try:
            return labeller.probabilities(self.texts)
        except SentenceError as error:
            row = self.texts.index(error.sentence)
            raise self._sheet.error(row, self._column.position, str(error)) from None

    def rules(
        self,
        labellers: Sequence[Labeller],
        names: Sequence[str],
        label: object,
        options: Mapping[str, Any],
    ) -> RuleSet:
        """They are fitted to two thirds of the rows, and certified on the rest."""
        if labellers[0].classes != labellers[-1].classes:
            raise InputError("the two models have different classes: name them in a `study`")
        chances = [self.probabilities(x) for x in labellers]
        answers, *others = (x.decided(own) for x, own in zip(labellers, chances, strict=True))
        answers = swaps(answers, others[0], names=names) if others else answers
        order = np.random.default_rng(options["seed"]).permutation(len(answers))
        is_held = order < round(len(order) / 3)
        counts = self._commonest_words(~is_held) if self._words else {}
        words = count_words(self._sheet, {self._name: self._column.position}, counts)
        # The text is no column of the rules, so its name is free for the answers.
        frame = pd.concat([self.others, pd.DataFrame({**words, self._name: answers})], axis=1)
        options = {
            **options,
            "predictions": self._name,
            "holdout": frame[is_held],
            "one_hot": "none",
        }
        problem = prepare(None, frame[~is_held], options)
        seen = Counter(frame[self._name][~is_held])
        if label in labellers[0].classes and label not in seen and not others:
            raise InputError(
                f"none of the sentences that a rule is fitted to gets {quoted(label)}: add such "
                "sentences, or set a lower `threshold`"
            )
        if label is None and len(seen) == 2:
            label = min(seen, key=lambda x: (x == AGREE, seen[x]))
        question = Question(budget=_LONGEST_RULE, knee=True, seed=options["seed"])
        if options.get("budget") is not None:
            question = replace(question, budget=options["budget"], knee=False)
        found = rules.answer(problem, question, label, options)
        assert problem.setting.rows is not None
        rows, own, origin = problem.setting.rows, [chances[0][~is_held]], found[0]._origin
        kept = [x for x in found if x.label != AGREE or len(found) == 1]
        kept = [with_probabilities(x, rows, labellers[0], own) for x in kept]
        kept = [replace(x, notes=tuple(n for n in x.notes if n not in problem.notes)) for x in kept]
        features = tuple(replace(x, counts=counts.get(x.name)) for x in origin.features)
        return RuleSet._of(rule_set(kept, replace(origin, features=features, model_name=names[0])))

    def _commonest_words(self, among: Any) -> dict[str, WordCount]:
        from sklearn.feature_extraction.text import CountVectorizer

        split = CountVectorizer(**asdict(_TOKENIZER) | {"stop_words": None}).build_analyzer()
        texts = (text for text, is_kept in zip(self.texts, among, strict=True) if is_kept)
        uses = Counter(word for text in texts for word in dict.fromkeys(split(text)))
        words = [x for x, count in uses.most_common(_MOST_WORDS) if count >= _LEAST_USES]
        if not words and self.others.empty:
            raise InputError(f"no word is in {_LEAST_USES} sentences: add sentences, or columns")
        return {f"count({self._name}: {x})": WordCount(self._name, x, _TOKENIZER) for x in words}
