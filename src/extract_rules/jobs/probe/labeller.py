"""From sentences to the probabilities of classes, and from those to a class."""

from __future__ import annotations

import itertools
import math
import os
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from extract_rules.errors import ExtractRulesWarning, InputError
from extract_rules.files import PathLike
from extract_rules.jobs.probe import class_words
from extract_rules.jobs.probe.answer_cache import AnswerCache, default_folder
from extract_rules.jobs.probe.study import Kind
from extract_rules.jobs.probe.transformers_models import BATCH, Checkpoint, Network
from extract_rules.problem.labels import find_label
from extract_rules.problem.options import CutOff
from extract_rules.wording import listed

Chances = NDArray[np.float64]
"""Sentences × classes."""
_LITTLE_PROBABILITY = 0.1


class SentenceError(InputError):
    def __init__(self, message: str, sentence: str) -> None:
        super().__init__(message)
        self.sentence = sentence


def checkpoint_of(name: Any) -> Checkpoint:
    is_named = isinstance(name, str | os.PathLike)
    return Checkpoint.named(os.fspath(name)) if is_named else Checkpoint.of_pipeline(name)


class Labeller:
    """It asks about each sentence once. `templates` only pick the file of the cache."""

    def __init__(
        self,
        checkpoint: Checkpoint,
        kind: Kind,
        classes: Mapping[str, Sequence[str]],
        templates: Sequence[str] = (),
        *,
        device: str,
        cache: PathLike | bool,
        progress: Callable[[int, int], None] | None,
        threshold: float | None = None,
        label: object = None,
    ) -> None:
        self._checkpoint, self._kind, self.words = checkpoint, kind, classes
        self._device, self._progress, self._has_warned = device, progress, False
        self.threshold, names = CutOff(threshold=threshold).threshold, list(classes)
        if threshold is not None and label is None and len(names) > 2:
            raise InputError(f"`threshold` is for one class: add `label`, one of {listed(names)}")
        self._cut = len(names) - 1 if label is None else find_label(names, label)
        self.classes = names
        if threshold is not None and len(names) > 2:
            self.classes = [f"not {names[self._cut]}", names[self._cut]]
        # A pipeline's weights may have changed in memory, so nothing identifies its answers.
        cache = checkpoint.pipeline is None and cache
        folder = (default_folder() if cache else None) if isinstance(cache, bool) else Path(cache)

        def cached(wording: object) -> AnswerCache:
            key = (checkpoint.name, checkpoint.revision, wording, list(classes.values()))
            return AnswerCache(folder, key, len(classes))

        self.cache = cached(templates[0] if len(templates) == 1 else list(templates))
        for template in templates if len(templates) > 1 else ():
            self.cache.known |= cached(template).known

    def probabilities(self, sentences: Sequence[str]) -> Chances:
        known, done = self.cache.known, 0
        unasked = [sentence for sentence in dict.fromkeys(sentences) if sentence not in known]
        for batch in self._answers(unasked) if unasked else ():
            self.cache.add(batch)
            done += len(batch)
            if self._progress is not None:
                self._progress(done, len(unasked))
        return np.array([known[x] for x in sentences], dtype=float).reshape(-1, len(self.words))

    def decided(self, chances: Chances) -> list[str]:
        typical = float(np.median(chances.sum(axis=1))) if len(chances) else 1.0
        if typical < _LITTLE_PROBABILITY and not self._has_warned:
            self._has_warned = True
            warnings.warn(
                f"the class words typically get only {typical:.2%} of the probability at the mask, "
                "so the classes say little about what the model would write: reword the template",
                ExtractRulesWarning,
                stacklevel=2,
            )
        if self.threshold is None:
            return [self.classes[index] for index in chances.argmax(axis=1)]
        rest, cut = sorted(self.classes, key=list(self.words)[self._cut].__eq__)
        return [cut if x >= self.threshold else rest for x in chances[:, self._cut].tolist()]

    def leads(self, chances: Chances) -> NDArray[np.float64]:
        """How far each answer is from a tie: 0 at one, and 1 where its rival gets nothing."""
        second, first = np.sort(chances, axis=1)[:, -2:].T
        if self.threshold is not None:
            first, second = chances[:, self._cut], np.array(self.threshold)
        return np.asarray(np.abs(first - second) / np.maximum(first + second, 1e-300))

    @cached_property
    def _network(self) -> Network:
        return Network(self._checkpoint, self._kind, self._device)

    @cached_property
    def _terms(self) -> Callable[[str], class_words.Terms]:
        tokenizer, classes = self._network.tokenizer, self.words
        if self._kind == "text classifier":
            return class_words.as_labels(tokenizer, classes, self._checkpoint.labels())
        if self._kind == "causal language model":
            return class_words.as_continuations(tokenizer, classes)
        return class_words.at_mask(tokenizer, classes)

    def _answers(self, sentences: Sequence[str]) -> Iterator[dict[str, list[float]]]:
        """Each sentence's class probabilities, a batch of one length at a time."""
        lengths = {text: self._length(text) for text in sentences}
        for _, alike in itertools.groupby(sorted(lengths, key=lengths.__getitem__), lengths.get):
            while batch := {text: self._terms(text) for text in itertools.islice(alike, BATCH)}:
                words = (word for terms in batch.values() for own in terms for word in own)
                chance = self._network.probabilities([x for word in words for x in word])
                yield {
                    text: [sum(math.prod(chance[x] for x in word) for word in own) for own in terms]
                    for text, terms in batch.items()
                }

    def _length(self, sentence: str) -> int:
        """In tokens. Every sentence is checked here, before the model is asked about any."""
        terms_of = self._terms
        try:
            inputs = [x.tokens for own in terms_of(sentence) for word in own for x in word]
            self._network.check_length(max(inputs, key=len))
        except InputError as error:
            raise SentenceError(str(error), sentence) from None
        return len(inputs[0])
