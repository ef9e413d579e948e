"""The minimal rules of a tree that was learned on a declared domain."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from extract_rules.jobs.probe.language_model import LanguageModel
from extract_rules.jobs.probe.questions import AGREE, Joint, with_probabilities
from extract_rules.jobs.rules.result import Rule, RuleSet
from extract_rules.jobs.rules.run import run
from extract_rules.jobs.rules.searches import Progress
from extract_rules.jobs.surrogate.result import Surrogate
from extract_rules.jobs.surrogate.run import trepac
from extract_rules.logic.rule_record import TargetName
from extract_rules.pac.distributions import Declared


def exact_tree(
    model: LanguageModel | Joint, tree: Surrogate, options: Mapping[str, Any]
) -> Surrogate:
    """The tree of all the model's answers, if `tree` drew them all and its size was left free."""
    sentences = Declared(model.domain).support
    has_all = sentences is not None and tree.queries == len(sentences)
    if not has_all or options["exhaustive"] or options["size_limit"] is not None:
        return tree
    exact = trepac(model, model.domain, **{**options, "exhaustive": True, "runs": 1})
    # The user's own splits may be too coarse to fit every answer.
    return tree if exact.certificate.errors else exact


def strong_rules_on(
    asked: LanguageModel | Joint,
    tree: Surrogate,
    label: object,
    options: dict[str, object],
    progress: Progress | None = None,
) -> RuleSet:
    """Each class's smallest rule that equals the tree on the whole domain."""
    assert tree.surrogacy is not None
    domain, examples = Declared(asked.domain), tree.surrogacy.examples
    rules = run(tree, domain.support, label, options, progress)
    model, frame = asked.models[0] if isinstance(asked, Joint) else asked, domain.frame(examples)
    variants = asked.variants(frame) if isinstance(asked, Joint) else [frame]
    chances = [model.probabilities(x).to_numpy() for x in variants]
    kept = [
        with_probabilities(x, examples, model._labeller, chances) for x in rules if x.label != AGREE
    ]
    if isinstance(asked, Joint):
        kept = [replace(x, target=TargetName(asked.words(str(x.label)))) for x in kept]
    is_exact = tree.certificate.method == "exhaustive" and tree.certificate.errors == 0
    return replace(rules, rules=tuple(map(_of_the_model, kept) if is_exact else kept))


def _of_the_model(rule: Rule) -> Rule:
    """A tree without errors is only a way to write down the model's own answers."""
    certificate = rule.certificate and replace(rule.certificate, against="model")
    provenance = replace(rule.provenance, explains="model")
    return replace(rule, certificate=certificate, provenance=provenance)
