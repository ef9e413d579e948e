"""Which of a language model's outputs make up each class's probability."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, TypeAlias

from extract_rules.errors import InputError
from extract_rules.jobs.probe.study import MASK
from extract_rules.jobs.probe.transformers_models import Output
from extract_rules.wording import quoted

Tokens: TypeAlias = tuple[int, ...]
Classes: TypeAlias = Mapping[str, Sequence[str]]
Terms: TypeAlias = list[list[list[Output]]]
"""For each class, for each spelling of its words, the outputs to multiply."""


def at_mask(tokenizer: Any, classes: Classes) -> Callable[[str], Terms]:
    """A word of several tokens gets a mask for each, and they are filled from left to right."""
    spellings = _by_class(classes, lambda word: _mask_spellings(tokenizer, word))
    mask = tokenizer.mask_token_id

    def terms(sentence: str) -> Terms:
        text = sentence.replace(MASK, tokenizer.mask_token)
        tokens = tuple(tokenizer.encode(text, verbose=False))
        if tokens.count(mask) != 1:
            raise InputError(f"{quoted(text)} has a second mask: keep it out of the slots")
        start = tokens.index(mask)

        def factor(word: Tokens, done: int) -> Output:
            gap = word[:done] + (mask,) * (len(word) - done)
            return Output(tokens[:start] + gap + tokens[start + 1 :], start + done, word[done])

        return [[[factor(x, i) for i in range(len(x))] for x in words] for words in spellings]

    return terms


def as_continuations(tokenizer: Any, classes: Classes) -> Callable[[str], Terms]:
    """Each word follows the text before the mask, and is split into tokens together with it."""
    # Of the special tokens, only one that opens a text belongs before a continuation.
    # Whatever the tokenizer puts before a text, which need not be its bos_token.
    whole, bare = (tokenizer.encode("a", add_special_tokens=x) for x in (True, False))
    opening = tuple(whole[: whole.index(bare[0])]) if bare and bare[0] in whole else ()

    def encoded(text: str) -> Tokens:
        return (*opening, *tokenizer.encode(text, add_special_tokens=False, verbose=False))

    def terms(sentence: str) -> Terms:
        if sentence.count(MASK) != 1:
            raise InputError(f"{quoted(sentence)} has a second mask: keep it out of the slots")
        before = sentence.partition(MASK)[0]
        context = encoded(before.rstrip(" "))
        if not (start := len(context)):
            raise InputError(f"{quoted(sentence)} has nothing to continue: put text before {MASK}")

        def spellings(word: str) -> set[Tokens]:
            texts = [encoded(before + case) for case in _cases(word)]
            if any(text[:start] != context or len(text) == start for text in texts):
                raise InputError(
                    f"the class word {quoted(word)} joins the last token of {quoted(before)}: put "
                    f"a space before {MASK}, or move the start of the word into the class words"
                )
            return _without_unknown(tokenizer, word, (text[start:] for text in texts))

        by_class = _without_extensions(tokenizer, _by_class(classes, spellings))
        return [
            [
                [Output(context + x[:-1], start - 1 + i, token) for i, token in enumerate(x)]
                for x in words
            ]
            for words in by_class
        ]

    return terms


def as_labels(tokenizer: Any, classes: Classes, labels: Sequence[str]) -> Callable[[str], Terms]:
    """A text classifier's class has the probability of its labels."""
    groups = [[i for i, label in enumerate(labels) if label in own] for own in classes.values()]

    def terms(sentence: str) -> Terms:
        tokens = tuple(tokenizer.encode(sentence, verbose=False))
        return [[[Output(tokens, 0, index)] for index in group] for group in groups]

    return terms


def _cases(word: str) -> set[str]:
    return {word, word[0].lower() + word[1:], word[0].upper() + word[1:]}


def _mask_spellings(tokenizer: Any, word: str) -> set[Tokens]:
    """With and without a capital and a leading space. If some are single tokens, just those."""
    texts = (space + case for space in ("", " ") for case in _cases(word))
    encoded = (tuple(tokenizer.encode(text, add_special_tokens=False)) for text in texts)
    found = _without_unknown(tokenizer, word, encoded)
    return {tokens for tokens in found if len(tokens) == 1} or found


def _without_unknown(tokenizer: Any, word: str, spellings: Iterable[Tokens]) -> set[Tokens]:
    special = set(tokenizer.all_special_ids)
    if not (found := {tokens for tokens in spellings if tokens and special.isdisjoint(tokens)}):
        raise InputError(
            f"the model cannot spell the class word {quoted(word)}, which it reads as "
            f"{tokenizer.tokenize(word)[:8]}: choose another"
        )
    return found


def _by_class(classes: Classes, spellings: Callable[[str], set[Tokens]]) -> list[list[Tokens]]:
    owners: dict[Tokens, str] = {}
    for name, words in classes.items():
        for word in words:
            for tokens in spellings(word.strip()):
                if owners.setdefault(tokens, name) != name:
                    raise InputError(
                        f"the classes {quoted(owners[tokens])} and {quoted(name)} share the word "
                        f"{quoted(word)}: give it to one of them"
                    )
    return [sorted(tokens for tokens in owners if owners[tokens] == name) for name in classes]


def _without_extensions(tokenizer: Any, by_class: list[list[Tokens]]) -> list[list[Tokens]]:
    """The probability of a continuation includes that of every longer one that starts with it."""
    owners = {tokens: owner for owner, words in enumerate(by_class) for tokens in words}
    counted_twice = set()
    for short, long in itertools.permutations(owners, 2):
        if long[: len(short)] != short:
            continue
        if owners[short] != owners[long]:
            raise InputError(
                f"the class word {quoted(tokenizer.decode(long).strip())} starts with "
                f"{quoted(tokenizer.decode(short).strip())}, so it is never the likelier: end "
                "each with what follows it, such as a full stop"
            )
        counted_twice.add(long)
    return [[tokens for tokens in words if tokens not in counted_twice] for words in by_class]
