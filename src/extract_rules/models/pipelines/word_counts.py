"""CountVectorizer. Each word that a tree tests becomes a feature: how often it is in the text."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from extract_rules.logic.features import Feature, Tokenizer, WordCount
from extract_rules.models.pipelines.columns import Column, Counted, Word
from extract_rules.models.splits import SplitForest, not_trees
from extract_rules.wording import quoted

UNTESTED = -1
"""The source of a word that no tree tests."""


@dataclass(frozen=True)
class Counts:
    """Stands in for a text with these words so many times each."""

    of: Mapping[str, int]


@dataclass(frozen=True)
class Analyzer:
    """A vectorizer's own analyzer, which also takes `Counts`."""

    tokenizer: Tokenizer
    own: Callable[[Any], list[str]]

    @classmethod
    def of(cls, vectorizer: Any) -> Analyzer:
        if vectorizer.analyzer != "word" or vectorizer.input != "content":
            raise not_trees("the CountVectorizer does not count the words of a text in the table")
        parts = (vectorizer.preprocessor, vectorizer.tokenizer, vectorizer.strip_accents)
        if any(map(callable, parts)):
            raise not_trees("the CountVectorizer finds its words with a function of its own")
        shortest, longest = map(int, vectorizer.ngram_range)
        left_out = set(vectorizer.get_stop_words() or ())
        if longest == 1:
            # Others cannot change a count, and would only lengthen the stored rules.
            left_out &= vectorizer.vocabulary_.keys()
        tokenizer = Tokenizer(
            str(vectorizer.token_pattern),
            bool(vectorizer.lowercase),
            vectorizer.strip_accents or None,
            tuple(sorted(map(str, left_out))),
            (shortest, longest),
        )
        return cls(tokenizer, vectorizer.build_analyzer())

    def __call__(self, text: Any) -> list[str]:
        if isinstance(text, Counts):
            return [word for word, count in text.of.items() for _ in range(count)]
        # A column that no tree depends on is filled with zeros.
        return self.own(text) if isinstance(text, str) else []


class AsDocuments:
    """A step of ours. A vectorizer takes a list of texts, and not a table of one column."""

    def transform(self, inputs: Any) -> Any:
        return np.asarray(inputs, dtype=object).ravel()


def word_counts(vectorizer: Any, columns: Sequence[Column]) -> list[Column]:
    """The outputs of a vectorizer whose analyzer is an `Analyzer`."""
    if len(columns) != 1 or columns[0].steps:
        raise not_trees("the CountVectorizer does not read one raw column of text")
    source, tokenizer = columns[0].source, vectorizer.analyzer.tokenizer
    counted = Counted(1.0 if vectorizer.binary else math.inf)
    return [
        Column(source, (counted,), counts=Word(source, str(word), tokenizer))
        for word in sorted(vectorizer.vocabulary_, key=vectorizer.vocabulary_.get)
    ]


def words_apart(forest: SplitForest, passed: Sequence[Column], width: int) -> SplitForest:
    """The forest with each tested word as a raw column of its own, after the table's `width`."""
    words = [column.counts for column in forest.columns if column.counts]
    if not words:
        return forest
    texts = {word.source for word in words}
    is_shared = any(
        c.source in texts and c.steps and not c.counts for c in (*forest.columns, *passed)
    )
    if is_shared or len({(word.source, word.tokenizer) for word in words}) > len(texts):
        raise not_trees("the model reads a column of text in more than one way")
    places = np.unique(np.concatenate([tree.column[tree.left >= 0] for tree in forest.trees]))
    tested = [word for place in places.tolist() if (word := forest.columns[place].counts)]
    sources = {word: width + i for i, word in enumerate(dict.fromkeys(tested or words[:1]))}
    columns = [
        replace(column, source=sources.get(column.counts, UNTESTED)) if column.counts else column
        for column in forest.columns
    ]
    return replace(forest, columns=columns)


def word_name(word: Word, names: Sequence[str]) -> str:
    name = f"count({names[word.source]}: {word.text})"
    if name in names:
        raise not_trees(f"the column {quoted(name)} has the name that rules give a word's count")
    return name


def word_feature(word: Word, names: Sequence[str]) -> Feature:
    counts = WordCount(names[word.source], word.text, word.tokenizer)
    return Feature(word_name(word, names), accepts_missing=False, counts=counts)
