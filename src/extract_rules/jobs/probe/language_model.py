"""A language model as a black box."""

from __future__ import annotations

import sys
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from extract_rules.errors import InputError
from extract_rules.files import PathLike
from extract_rules.jobs.probe.labeller import Labeller, checkpoint_of
from extract_rules.jobs.probe.study import MASK, TEMPLATE, Kind, read_study, study_for, study_parts
from extract_rules.jobs.probe.transformers_models import Checkpoint
from extract_rules.models.black_boxes.oracles import Oracle
from extract_rules.wording import listed


class LanguageModel(Oracle):
    """Gives a sentence its likeliest class, by a masked or causal model or a text classifier.

    `name` is a Hugging Face model, a folder or a transformers pipeline. `study` is a TOML file or a
    mapping with `templates`, `slots` and `classes`; the default is the occupational gender bias
    study. `cache` is a folder, True for the user's cache folder, or False. A pipeline keeps its
    device, and its answers are not stored. `progress(done, total)` is told of each batch.
    With `threshold`, a sentence gets the class `label` if its probability is at least that.
    With several templates, the `domain` has a column `template`, with the values t1, t2 and so on.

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
        threshold: float | None = None,
        label: str | None = None,
    ) -> None:
        parts = study_parts(study)
        if MASK in str(parts.get("templates", MASK)):
            read_study(parts)  # A mistake in it is told before anything is downloaded.
        checkpoint = checkpoint_of(name)
        kind = self._kind_of(checkpoint, parts)
        labels = checkpoint.labels() if kind == "text classifier" else []
        self._study = study_for(kind, parts, labels)
        self.domain = self._study.domain()
        self._labeller = Labeller(
            checkpoint,
            kind,
            self._study.classes,
            self._study.templates,
            device=device,
            cache=cache,
            progress=progress,
            threshold=threshold,
            label=label,
        )
        self._asked: dict[tuple[Any, ...], str] = {}
        """The sentence of each input that was put to it."""
        # One batch, so that the weights stay in this process; torch uses the cores itself.
        super().__init__(self._decided, classes=self._labeller.classes, batch_size=sys.maxsize)
        self.columns = (*self._study.slots, *[TEMPLATE] * bool(self._study.wordings))

    def probabilities(self, rows: pd.DataFrame) -> pd.DataFrame:
        """The probability of each class's words or labels, for each row of slot values."""
        sentences, inputs = self._sentences(rows), rows[list(self.columns or ())]
        self._asked |= zip(inputs.itertuples(index=False, name=None), sentences, strict=True)
        chances = self._labeller.probabilities(sentences)
        return pd.DataFrame(chances, index=rows.index, columns=list(self._study.classes))

    def _already_answered(self, rows: pd.DataFrame) -> NDArray[np.intp]:
        return np.flatnonzero([x in self._labeller.cache.known for x in self._sentences(rows)])

    def _kind_of(self, checkpoint: Checkpoint, parts: Mapping[str, Any]) -> Kind:
        return checkpoint.kind_for(has_mask=MASK in str(parts.get("templates")))

    def _sentences(self, rows: pd.DataFrame) -> list[str]:
        if absent := [name for name in self.columns or () if name not in rows]:
            raise InputError(f"the inputs lack the study's columns {listed(absent)}: add them")
        return [self._study.sentence(row) for row in rows.to_dict("records")]

    def _decided(self, rows: pd.DataFrame) -> list[str]:
        return self._labeller.decided(self.probabilities(rows).to_numpy())


class MaskedLanguageModel(LanguageModel):
    """A `LanguageModel` that must fill a mask.

    >>> model = MaskedLanguageModel("google-bert/bert-base-cased")
    >>> model.classes, model.domain.size
    (('female', 'male'), 360)
    """

    def _kind_of(self, checkpoint: Checkpoint, parts: Mapping[str, Any]) -> Kind:
        return "masked language model" if checkpoint.pipeline is None else checkpoint.kind
