"""`extract-rules probe`: a certified tree, and minimal rules, for a language model."""

from __future__ import annotations

import math
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from extract_rules.cli import options, tree_options
from extract_rules.cli.messages import ERASE_LINE, ExitCode, tell, write_message
from extract_rules.cli.output import Destination, check_output, write_output
from extract_rules.cli.progress import search_progress
from extract_rules.errors import InputError, Interrupted
from extract_rules.jobs.options import Timing
from extract_rules.jobs.probe.options import Probing
from extract_rules.pac.plan import Plan
from extract_rules.wording import printable
from extract_rules.writing.formats import RULE_FORMATS, chosen_format

if TYPE_CHECKING:
    from extract_rules.jobs.rules.result import RuleSet

_ASKED_IN_FULL = 2000
"""Up to this many inputs, each is put to the model in every wording."""


@click.command()
@click.argument("model_name")
@options.flags(*Probing.declared(), *Timing.declared())
@tree_options.growing
def command(model_name: str, **flags: Any) -> int:
    """Learn a tree, and the smallest rules, for how a language model fills or labels a sentence.

    MODEL_NAME is a masked or causal language model or a text classifier, on the Hugging Face hub
    or in a folder. The default study asks whether a masked model prefers "he" or "she" in "<mask>
    was born {period} in {location} and is a/an {occupation}." A causal model continues "The
    {occupation}, who was born {period} in {location}, said that", and a classifier labels "This
    person was born {period} in {location} and is a/an {occupation}."

    \b
      extract-rules probe FacebookAI/roberta-base -o tree.json
      extract-rules probe distilbert/distilgpt2 --study study.toml --exhaustive
      extract-rules probe FacebookAI/roberta-base --versus google-bert/bert-base-cased
      extract-rules probe FacebookAI/roberta-base --data bios.csv --text bio --words
    """
    asked, time_limit = Probing.among(flags), Timing.among(flags).time_limit
    destination = tree_options.tree_destination(flags)
    written = [x for x in (destination.path, asked.rules, asked.answers) if x not in (None, "-")]
    if len({Path(x).resolve() for x in written}) < len(written):
        raise InputError("two of -o, `rules` and `answers` name the same file: choose others")
    chosen_format(None, asked.rules, RULE_FORMATS)
    chosen_format(None, asked.answers, ["csv"])
    for path in written:
        check_output(path, destination.inputs)
    flags = {x: flags[x] for x in flags if not hasattr(asked, x) and x != "time_limit"}
    search = {"time_limit": time_limit, "seed": flags["seed"], "n_jobs": flags["n_jobs"]}
    given = [model_name, *filter(None, [asked.versus])]
    names = [Path(x).name for x in given]
    names = names if len(set(names)) == len(names) else ["the first", "the second"]
    how: dict[str, Any] = {
        "device": asked.device,
        "cache": not asked.no_cache and (asked.cache or True),
    }
    how |= {"progress": _show, "threshold": asked.threshold, "label": asked.label}
    probe = _on_study if asked.data is None else _on_sentences
    return probe(given, names, asked, how, flags, search, destination)


def _on_study(
    given: list[str],
    names: list[str],
    asked: Probing,
    how: dict[str, Any],
    flags: dict[str, Any],
    search: dict[str, Any],
    destination: Destination,
) -> int:
    import pandas as pd

    from extract_rules.jobs.probe.language_model import LanguageModel
    from extract_rules.jobs.probe.questions import Joint, answers_csv
    from extract_rules.jobs.probe.run import exact_tree, strong_rules_on
    from extract_rules.jobs.surrogate.run import trepac

    models = [LanguageModel(x, asked.study, **how) for x in given]
    model = Joint(models, names, over_wordings=False) if models[1:] else models[0]
    try:
        tree, interrupted = tree_options.learned_tree(model, model.domain, **flags)
        prints = tree_options.write_tree(tree, destination)
        wordings = models[0]._study.wordings
        if prints and wordings:
            write_output(
                "".join(f"\n{x}: {printable(text)}" for x, text in wordings.items()) + "\n", None
            )
        if interrupted or not (prints or asked.rules):
            return ExitCode.INTERRUPTED if interrupted else ExitCode.RULE
        note = "Every sentence was asked, so the rules are those of the model, not of this tree."
        if wordings and not models[1:]:
            model, flags = Joint(models, names, over_wordings=True), {**flags, "splits": None}
            is_small = (model.domain.size or math.inf) <= _ASKED_IN_FULL
            plan = {"exhaustive": True, "n_jobs": flags["n_jobs"]} if is_small else flags
            exact = trepac(model, model.domain, **plan)
            note = "A rule for a class holds under every wording. It does not test the template."
        else:
            exact = exact_tree(model, tree, flags)
            note *= exact is not tree and tree.certificate.errors > 0
        if prints and note:
            write_output(f"\n{note}\n", None)
        label = None if asked.versus else asked.label
        with search_progress("literals") as progress:
            job = partial(strong_rules_on, model, exact, label, search, progress)
            return _respond(job, Destination(None, "text", ()) if prints else None, asked.rules)
    finally:
        if asked.answers is not None and (seen := models[0]._asked):
            inputs = pd.DataFrame(list(seen), columns=list(models[0].columns or ()))
            text = answers_csv(inputs, list(seen.values()), [x._labeller for x in models], names)
            write_output(text, asked.answers)


def _on_sentences(
    given: list[str],
    names: list[str],
    asked: Probing,
    how: dict[str, Any],
    flags: dict[str, Any],
    search: dict[str, Any],
    destination: Destination,
) -> int:
    from extract_rules.jobs.probe.questions import answers_csv
    from extract_rules.jobs.probe.sentences import Sentences
    from extract_rules.jobs.probe.study import study_parts

    usual = {x.name: x.default for x in Plan.declared(without=("seed", "delta"))} | {"splits": None}
    if name := next((x for x in usual if flags[x] != usual[x]), None):
        flag = "split" if name == "splits" else name
        raise InputError(f"`{flag}` shapes a tree, and `data` gives a rule: leave it out")
    chosen_format(destination.format, None, RULE_FORMATS)
    sentences, parts = (
        Sentences(asked.data, str(asked.text), words=asked.words),
        study_parts(asked.study),
    )
    labellers = [sentences.labeller(x, parts, **how) for x in given]
    search |= {"delta": flags["delta"], "budget": asked.budget}
    job = partial(sentences.rules, labellers, names, None if asked.versus else asked.label, search)
    try:
        return _respond(job, destination, asked.rules)
    finally:
        if asked.answers is not None and labellers[-1].cache.known:
            write_output(
                answers_csv(sentences.others, sentences.texts, labellers, names), asked.answers
            )


def _respond(job: Callable[[], RuleSet], shown: Destination | None, path: str | None) -> int:
    try:
        rules = job()
        code = ExitCode.UNKNOWN if any(rule.size is None for rule in rules) else ExitCode.RULE
    except Interrupted as interruption:
        tell("Interrupted. These are the best rules that were found so far.")
        rules, code = interruption.rules, ExitCode.INTERRUPTED
    if shown is not None:
        write_output("\n" * (not shown.inputs), None)
        shown.write(rules)
    if path is not None:
        Destination(path, chosen_format(None, path, RULE_FORMATS), ()).write(rules)
    return code


def _show(done: int, total: int) -> None:
    line = f"The model has answered {done:,} of {total:,} new sentences."
    if done == total:
        tell(line)
    elif sys.stderr.isatty():
        write_message(ERASE_LINE + line)
