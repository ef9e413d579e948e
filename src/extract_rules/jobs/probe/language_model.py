"""A language model as a black box."""

from __future__ import annotations

import itertools
import math
import os
import sys
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from extract_rules.errors import ExtractRulesWarning
from extract_rules.files import PathLike
from extract_rules.jobs.probe import class_words
from extract_rules.jobs.probe.answer_cache import AnswerCache, default_folder
from extract_rules.jobs.probe.study import MASK, Kind, read_study, study_for, study_parts
from extract_rules.jobs.probe.transformers_models import BATCH, Checkpoint, Network
from extract_rules.models.black_boxes.oracles import Oracle

_LITTLE_PROBABILITY = 0.1


class LanguageModel(Oracle):
    """Gives a sentence its likeliest class, by a masked or causal model or a text classifier.

    `name` is a Hugging Face model, a folder or a transformers pipeline. `study` is a TOML file or a
    mapping with `template`, `slots` and `classes`; the default is the occupational gender bias
    study. `cache` is a folder, True for the user's cache folder, or False. A pipeline keeps its
    device, and its answers are not stored. `progress(done, total)` is told of each batch.

    >>> study = {"template": "The film was {mood}.", "slots": {"mood": ["dull", "fine"]}}
    >>> model = LanguageModel("distilbert/distilbert-base-uncased-finetuned-sst-2-english", study)
    >>> model.classes, model.domain.size
    (('NEGATIVE', 'POSITIVE'), 2)
    >>> print(trepac(model, model.domain))  # doctest: +SKIP
    """

    _noun = "sentences"

    def __init__(
        self,
        name: Any,
        study: PathLike | Mapping[str, Any] | None = None,
        *,
        device: str = "cpu",
        cache: PathLike | bool = True,
        progress: Callable[[int, int], None] | None = None,
    ) -> None:
        parts = study_parts(study)
        if MASK in str(parts.get("template", MASK)):
            read_study(parts)  # A mistake in it is told before anything is downloaded.
        if isinstance(name, str | os.PathLike):
            checkpoint = Checkpoint.named(os.fspath(name))
        else:
            # Its weights may have changed in memory, so nothing identifies its answers.
            checkpoint, cache = Checkpoint.of_pipeline(name), False
        self._checkpoint, self._kind = checkpoint, self._kind_of(checkpoint, parts)
        labels = checkpoint.labels() if self._kind == "text classifier" else []
        self._study = study_for(self._kind, parts, labels)
        self._device, self._progress = device, progress
        self._has_warned = False
        self.domain = self._study.domain()
        classes = self._study.classes
        folder = (default_folder() if cache else None) if isinstance(cache, bool) else Path(cache)
        key = (checkpoint.name, checkpoint.revision, self._study.template, list(classes.values()))
        self._cache = AnswerCache(folder, key, len(classes))
        # One batch, so that the weights stay in this process; torch uses the cores itself.
        super().__init__(self._likeliest, classes=list(classes), batch_size=sys.maxsize)
        self.columns = tuple(self._study.slots)

    def probabilities(self, rows: pd.DataFrame) -> pd.DataFrame:
        """The probability of each class's words or labels, for each row of slot values."""
        sentences, known = self._sentences(rows), self._cache.known
        unasked = [sentence for sentence in dict.fromkeys(sentences) if sentence not in known]
        done = 0
        for batch in self._answers(unasked) if unasked else ():
            self._cache.add(batch)
            done += len(batch)
            if self._progress is not None:
                self._progress(done, len(unasked))
        chances = [known[sentence] for sentence in sentences]
        return pd.DataFrame(chances, index=rows.index, columns=list(self._study.classes))

    def _already_answered(self, rows: pd.DataFrame) -> NDArray[np.intp]:
        return np.flatnonzero([text in self._cache.known for text in self._sentences(rows)])

    def _kind_of(self, checkpoint: Checkpoint, parts: Mapping[str, Any]) -> Kind:
        # Some text classifiers, such as BART's, can still fill a mask.
        fills = MASK in str(parts.get("template")) and checkpoint.pipeline is None
        is_classifier = checkpoint.kind == "text classifier"
        return "masked language model" if fills and is_classifier else checkpoint.kind

    def _sentences(self, rows: pd.DataFrame) -> list[str]:
        return [self._study.sentence(row) for row in rows.to_dict("records")]

    @cached_property
    def _network(self) -> Network:
        return Network(self._checkpoint, self._kind, self._device)

    @cached_property
    def _terms(self) -> Callable[[str], class_words.Terms]:
        tokenizer, classes = self._network.tokenizer, self._study.classes
        if self._kind == "text classifier":
            return class_words.as_labels(tokenizer, classes, self._checkpoint.labels())
        if self._kind == "causal language model":
            return class_words.as_continuations(tokenizer, classes)
        return class_words.at_mask(tokenizer, classes)

    def _answers(self, sentences: Sequence[str]) -> Iterator[dict[str, list[float]]]:
        """Each sentence's class probabilities, a batch of one length at a time."""
        lengths = {text: len(self._terms(text)[0][0][0].tokens) for text in sentences}
        for _, alike in itertools.groupby(sorted(lengths, key=lengths.__getitem__), lengths.get):
            while batch := {text: self._terms(text) for text in itertools.islice(alike, BATCH)}:
                words = (word for terms in batch.values() for own in terms for word in own)
                chance = self._network.probabilities([x for word in words for x in word])
                yield {
                    text: [sum(math.prod(chance[x] for x in word) for word in own) for own in terms]
                    for text, terms in batch.items()
                }

    def _likeliest(self, rows: pd.DataFrame) -> list[str]:
        chances = self.probabilities(rows)
        typical = float(np.median(chances.sum(axis=1))) if len(rows) else 1.0
        if typical < _LITTLE_PROBABILITY and not self._has_warned:
            self._has_warned = True
            warnings.warn(
                f"the class words typically get only {typical:.2%} of the probability at the mask, "
                "so the classes say little about what the model would write: reword the template",
                ExtractRulesWarning,
                stacklevel=2,
            )
        return list(map(str, chances.idxmax(axis=1)))


class MaskedLanguageModel(LanguageModel):
    """A `LanguageModel` that must fill a mask.

    >>> model = MaskedLanguageModel("google-bert/bert-base-cased")
    >>> model.classes, model.domain.size
    (('female', 'male'), 360)
    """

    def _kind_of(self, checkpoint: Checkpoint, parts: Mapping[str, Any]) -> Kind:
        return "masked language model" if checkpoint.pipeline is None else checkpoint.kind
