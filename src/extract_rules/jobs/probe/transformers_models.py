"""Find, load and run a Hugging Face model. Only this module needs the lm extra."""

from __future__ import annotations

import importlib.util
import itertools
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from extract_rules import files
from extract_rules.errors import InputError
from extract_rules.jobs.probe.study import MASK, Kind
from extract_rules.wording import listed, quoted, reason

BATCH = 32

_KIND_OF_TASK: dict[str, Kind] = {
    "fill-mask": "masked language model",
    "text-generation": "causal language model",
    "text-classification": "text classifier",
    "sentiment-analysis": "text classifier",
}
_LOADERS: dict[Kind, str] = {
    "masked language model": "AutoModelForMaskedLM",
    "causal language model": "AutoModelForCausalLM",
    "text classifier": "AutoModelForSequenceClassification",
}


class Output(NamedTuple):
    """One probability: that of a token at a position of the input, or that of a label."""

    tokens: tuple[int, ...]
    position: int
    choice: int


@dataclass(frozen=True)
class Checkpoint:
    """What is known of a model before its weights are loaded."""

    name: str
    revision: str
    """The commit of a model on the hub, or the sizes and dates of the files of a local one."""
    config: Mapping[str, Any]
    kind: Kind
    pipeline: Any = None

    @classmethod
    def named(cls, name: str) -> Checkpoint:
        if not all(map(importlib.util.find_spec, ("torch", "transformers"))):
            raise InputError(
                'language models need torch and transformers: run `pip install ".[lm]"` in your '
                "clone of extract-rules"
            )
        if Path(name).is_dir():
            held = sorted(path for path in Path(name).resolve().iterdir() if path.is_file())
            revision = repr([(str(x), x.stat().st_size, x.stat().st_mtime_ns) for x in held])
            path = Path(name) / "config.json"
        else:
            path = _downloaded_config(name)
            revision = path.parent.name
        config = files.parse_json(files.read_text(path), str(path)) if path.is_file() else {}
        config = config if isinstance(config, dict) else {}
        return cls(name, revision, config, _kind_of(str(config.get("architectures"))))

    @classmethod
    def of_pipeline(cls, pipeline: Any) -> Checkpoint:
        task = getattr(pipeline, "task", None)
        if task not in _KIND_OF_TASK:
            what = f"a {task} pipeline" if task else f"a {type(pipeline).__name__}"
            raise InputError(
                f"{what} cannot be probed: give a model's name or folder, or a transformers "
                f"pipeline for one of {listed(_KIND_OF_TASK)}"
            )
        model = pipeline.model
        return cls(model.name_or_path, "", model.config.to_dict(), _KIND_OF_TASK[task], pipeline)

    def kind_for(self, *, has_mask: bool) -> Kind:
        # Some text classifiers, such as BART's, can still fill a mask.
        fills = has_mask and self.pipeline is None and self.kind == "text classifier"
        return "masked language model" if fills else self.kind

    def labels(self) -> list[str]:
        """A text classifier's labels, in the order of its outputs."""
        # A configuration leaves out the labels if they are the default pair.
        named = self.config.get("id2label") or {0: "LABEL_0", 1: "LABEL_1"}
        problem = self.config.get("problem_type") or "single_label_classification"
        if len(named) < 2 or problem != "single_label_classification":
            raise InputError(
                f"{quoted(self.name)} gives scores, not one of several labels: pass `trepac` a "
                "function that turns them into a class"
            )
        return [str(named[index]) for index in sorted(named, key=int)]


def _downloaded_config(name: str) -> Path:
    from huggingface_hub import hf_hub_download

    try:
        return Path(hf_hub_download(name, "config.json"))
    except Exception as error:
        # The hub's client raises many kinds of error, and which kinds depends on its version.
        raise InputError(
            f"cannot find the model {quoted(name)} ({reason(error)}): give a folder, or a name "
            "on the Hugging Face hub such as FacebookAI/roberta-base"
        ) from None


def _kind_of(architectures: str) -> Kind:
    if "ForSequenceClassification" in architectures:
        return "text classifier"
    # XLMWithLMHeadModel and its like fill masks.
    is_causal = re.search(r"ForCausalLM|(?<!With)LMHeadModel", architectures)
    return "causal language model" if is_causal else "masked language model"


class Network:
    """A loaded model and its tokenizer. A pipeline's are used where and as they are."""

    def __init__(self, checkpoint: Checkpoint, kind: Kind, device: str) -> None:
        self._kind = kind
        if (pipeline := checkpoint.pipeline) is not None:
            self.tokenizer, self._model = pipeline.tokenizer, pipeline.model
        else:
            self.tokenizer, self._model = _loaded(checkpoint, kind, _usable(device))
        if kind == "masked language model" and self.tokenizer.mask_token is None:
            raise _cannot_load(checkpoint, kind, "it has no mask token")

    def probabilities(self, outputs: Collection[Output]) -> dict[Output, float]:
        """Each distinct input is run once."""
        wanted: dict[tuple[int, ...], list[Output]] = {}
        for output in sorted(set(outputs), key=lambda output: (len(output.tokens), output)):
            wanted.setdefault(output.tokens, []).append(output)
        # A classifier built on a causal model takes no batches unless it has a padding token.
        can_batch = getattr(self._model.config, "pad_token_id", None) is not None
        size = BATCH if can_batch or self._kind != "text classifier" else 1
        found: dict[Output, float] = {}
        # Inputs of one length need no padding, so no work is wasted on it.
        for _, alike in itertools.groupby(wanted, key=len):
            while inputs := list(itertools.islice(alike, size)):
                batch = [output for tokens in inputs for output in wanted[tokens]]
                found.update(zip(batch, self._run(inputs, batch), strict=True))
        return found

    def check_length(self, tokens: Sequence[int]) -> None:
        positions = getattr(self._model.config, "max_position_embeddings", len(tokens))
        if len(tokens) > (most := min(positions, self.tokenizer.model_max_length)):
            text = self.tokenizer.decode(tokens)
            raise InputError(
                f"{quoted(text)} is too long for the model, with {len(tokens):,} tokens where it "
                f"takes {most:,}: shorten it"
            )

    def _run(self, inputs: list[tuple[int, ...]], outputs: Sequence[Output]) -> list[float]:
        import torch

        tokens = torch.tensor(inputs, device=self._model.device)
        spots = [(inputs.index(output.tokens), output.position) for output in outputs]
        distinct = {spot: number for number, spot in enumerate(dict.fromkeys(spots))}
        rows, positions = map(list, zip(*distinct, strict=True))
        with torch.inference_mode(), _evaluating(self._model):
            if self._kind == "text classifier":
                logits = self._logits(tokens)[rows]
            else:
                logits = self._logits_at(tokens, rows, positions)
            chances = logits.float().softmax(dim=-1)
            picked = chances[[distinct[spot] for spot in spots], [x.choice for x in outputs]]
        if picked.isnan().any():
            raise InputError("the model's output holds NaN: check its weights, or use float32")
        return list(picked.tolist())

    def _logits(self, tokens: Any) -> Any:
        return self._model(input_ids=tokens, attention_mask=tokens.new_ones(tokens.shape)).logits

    def _logits_at(self, tokens: Any, rows: list[int], positions: list[int]) -> Any:
        def keep_only_these(module: Any, inputs: Any, output: Any) -> None:
            # The head maps every position to the whole vocabulary, a third of the work.
            hidden = getattr(output, "last_hidden_state", None)
            if hidden is not None and hidden.shape[:2] == tokens.shape:
                output.last_hidden_state = hidden[rows, positions][:, None]

        with self._model.base_model.register_forward_hook(keep_only_these):
            logits = self._logits(tokens)
        return logits[:, 0] if logits.shape[1] == 1 else logits[rows, positions]


@contextmanager
def _evaluating(model: Any) -> Iterator[None]:
    """Dropout would make the answers random. A pipeline's model is left as it was found."""
    modes = {part: part.training for part in model.modules()}
    model.eval()
    try:
        yield
    finally:
        for part, training in modes.items():
            part.training = training


def _loaded(checkpoint: Checkpoint, kind: Kind, device: Any) -> tuple[Any, Any]:
    import transformers

    name = checkpoint.name
    revision = None if Path(name).is_dir() else checkpoint.revision
    options = {"trust_remote_code": False, "revision": revision}
    with _loading(checkpoint, kind):
        tokenizer = transformers.AutoTokenizer.from_pretrained(name, **options)
        model, report = getattr(transformers, _LOADERS[kind]).from_pretrained(
            name, output_loading_info=True, **options
        )
    if report["missing_keys"]:
        raise _cannot_load(checkpoint, kind, "it was saved without the weights for that")
    # Reduced precision would flip the answers with the narrowest margins.
    return tokenizer, model.float().to(device)


def _usable(device: str) -> Any:
    import torch

    try:
        return torch.zeros(1, device=device).add(1).cpu().to(device).device
    except (RuntimeError, AssertionError, ImportError, TypeError) as error:
        raise InputError(
            f"cannot use the device {quoted(device)} ({reason(error)}): try `device='cpu'`"
        ) from None


@contextmanager
def _loading(checkpoint: Checkpoint, kind: Kind) -> Iterator[None]:
    """Keep the library's report on unused weights quiet, and make its errors one line."""
    from transformers.utils import logging

    verbosity, had_bar = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield
    except Exception as error:
        raise _cannot_load(checkpoint, kind, reason(error)) from error
    finally:
        logging.set_verbosity(verbosity)
        if had_bar:
            logging.enable_progress_bar()


def _cannot_load(checkpoint: Checkpoint, kind: Kind, cause: str) -> InputError:
    remedy = (
        "use a masked or causal language model or a text classifier, such as "
        "google-bert/bert-base-cased"
    )
    if checkpoint.kind != kind:
        remedy = f"it is a {checkpoint.kind}, so use `LanguageModel`"
    if checkpoint.kind != kind and checkpoint.kind == "text classifier":
        remedy = f"it is a text classifier, so give a template without {MASK}"
    return InputError(f"cannot load {quoted(checkpoint.name)} as a {kind} ({cause}): {remedy}")
