"""A language model's answers on disk, appended batch by batch so that a cut run loses little."""

import hashlib
import json
import os
import warnings
from collections.abc import Mapping
from pathlib import Path

from extract_rules.errors import ExtractRulesWarning
from extract_rules.wording import quoted

_VERSION = 1


def default_folder() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "extract-rules"


class AnswerCache:
    """Each sentence's class probabilities. `key` is all else that they depend on."""

    def __init__(self, folder: Path | None, key: object, classes: int) -> None:
        digest = hashlib.sha256(json.dumps([_VERSION, key]).encode()).hexdigest()
        self._path = None if folder is None else folder / f"answers-{digest[:32]}.jsonl"
        self.known: dict[str, list[float]] = {}
        try:
            lines = self._path.read_bytes().splitlines() if self._path else []
        except OSError:
            lines = []
        for line in lines:
            # A line that an interruption cut short is simply asked again.
            try:
                sentence, chances = json.loads(line)
                if len(chances) == classes and all(0 <= chance <= 1.001 for chance in chances):
                    self.known[sentence] = chances
            except (ValueError, TypeError):
                continue

    def add(self, answers: Mapping[str, list[float]]) -> None:
        self.known.update(answers)
        if self._path is None:
            return
        lines = "".join("\n" + json.dumps(answer) for answer in answers.items())
        try:
            self._path.parent.mkdir(parents=True, exist_ok=True)
            with self._path.open("ab", buffering=0) as file:
                file.write(lines.encode())
        except OSError as error:
            warnings.warn(
                f"answers are not being cached in {quoted(self._path.parent)} ({error.strerror}): "
                "choose another folder with `cache`",
                ExtractRulesWarning,
                stacklevel=2,
            )
            self._path = None
