"""`extract-rules probe`: a certified tree, and minimal rules, for a language model."""

from __future__ import annotations

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from extract_rules.cli import options, tree_options
from extract_rules.cli.messages import ERASE_LINE, ExitCode, tell, write_message
from extract_rules.cli.output import check_output, write_output
from extract_rules.cli.progress import search_progress
from extract_rules.errors import InputError, Interrupted
from extract_rules.jobs.options import Running, Timing
from extract_rules.writing.formats import RULE_FORMATS, chosen_format

if TYPE_CHECKING:
    from extract_rules.jobs.surrogate.result import Surrogate
    from extract_rules.pac.domain import Domain


@click.command()
@click.argument("model_name")
@click.option(
    "--study",
    metavar="FILE",
    help="A TOML file with a template, slots and class words.  [default: gender by occupation]",
)
@click.option(
    "--device", default="cpu", metavar="NAME", help="Such as cuda or mps.  [default: cpu]"
)
@click.option("--cache", metavar="FOLDER", help="Where answers are kept between runs.")
@click.option("--no-cache", is_flag=True, help="Neither read nor keep answers on disk.")
@click.option("--rules", "rules_file", metavar="FILE", help="Save the rules too, as to rules.json.")
@options.flags(*Timing.declared())
@tree_options.growing
def command(
    *,
    model_name: str,
    study: str | None,
    device: str,
    cache: str | None,
    no_cache: bool,
    rules_file: str | None,
    time_limit: float | None,
    **flags: Any,
) -> int:
    """Learn a tree, and the smallest rules, for how a language model fills or labels a sentence.

    MODEL_NAME is a masked or causal language model or a text classifier, on the Hugging Face hub
    or in a folder. The default study asks whether a masked model prefers "he" or "she" in "<mask>
    was born {period} in {location} and is a/an {occupation}." A causal model continues "The
    {occupation}, who was born {period} in {location}, said that", and a classifier labels "This
    person was born {period} in {location} and is a/an {occupation}."

    \b
      extract-rules probe FacebookAI/roberta-base -o tree.json
      extract-rules probe distilbert/distilgpt2 --study study.toml --exhaustive
    """
    from extract_rules.jobs.probe.language_model import LanguageModel
    from extract_rules.jobs.probe.run import exact_tree

    destination = tree_options.tree_destination(flags, study)
    _check_rules_file(rules_file, destination.path, study)
    Running(time_limit=time_limit)
    model = LanguageModel(
        model_name, study, device=device, cache=not no_cache and (cache or True), progress=_show
    )
    tree, interrupted = tree_options.learned_tree(model, model.domain, **flags)
    prints_text = tree_options.write_tree(tree, destination)
    if interrupted:
        return ExitCode.INTERRUPTED
    if not prints_text and rules_file is None:
        return ExitCode.RULE
    exact = exact_tree(model, tree, flags)
    if prints_text and exact is not tree and tree.certificate.errors:
        note = "Every sentence was asked, so the rules are those of the model, not of this tree."
        write_output(f"\n{note}\n", None)
    search = {"time_limit": time_limit, "seed": flags["seed"], "n_jobs": flags["n_jobs"]}
    return _write_rules(model.domain, exact, search, rules_file, prints=prints_text)


def _check_rules_file(rules_file: str | None, output: str | None, study: str | None) -> None:
    check_output(rules_file, [study])
    if rules_file and output and Path(rules_file).resolve() == Path(output).resolve():
        raise InputError("--rules and -o name the same file: choose two")
    chosen_format(None, rules_file, RULE_FORMATS)


def _write_rules(
    domain: Domain, tree: Surrogate, search: dict[str, object], path: str | None, *, prints: bool
) -> int:
    from extract_rules.jobs.probe.run import strong_rules_on
    from extract_rules.writing.result import written

    try:
        with search_progress("literals") as progress:
            rules = strong_rules_on(domain, tree, search, progress)
        code = ExitCode.UNKNOWN if any(rule.size is None for rule in rules) else ExitCode.RULE
    except Interrupted as interruption:
        tell("Interrupted. These are the best rules that were found so far.")
        rules, code = interruption.rules, ExitCode.INTERRUPTED
    if prints:
        write_output("\n" + written(rules, "text", complete=False), None)
    if path is not None:
        format_name = chosen_format(None, path, RULE_FORMATS)
        write_output(written(rules, format_name, complete=True), path)
    return code


def _show(done: int, total: int) -> None:
    line = f"The model has answered {done:,} of {total:,} new sentences."
    if done == total:
        tell(line)
    elif sys.stderr.isatty():
        write_message(ERASE_LINE + line)
