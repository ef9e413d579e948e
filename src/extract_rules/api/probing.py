"""The minimal rules of a tree that was learned on a declared domain."""

from dataclasses import replace

from extract_rules.api import extraction
from extract_rules.api.results import RuleSet
from extract_rules.api.running import Progress
from extract_rules.api.surrogate import Surrogate
from extract_rules.pac.distributions import Declared
from extract_rules.pac.domain import Domain

_MOST_ROWS = 200_000


def strong_rules_on(
    domain: Domain, tree: Surrogate, options: dict[str, object], progress: Progress | None = None
) -> RuleSet:
    """Each class's smallest rule that equals the tree on the whole domain."""
    declared = Declared(domain)
    is_small = declared.size is not None and declared.size <= _MOST_ROWS
    rows = declared.listing()[0] if is_small else None
    rules = extraction.run(tree, rows, None, options, progress)
    certificate = tree.certificate
    if certificate.method == "exhaustive" and certificate.errors == 0:
        # The tree is then only a way to write down the model's own answers.
        exact = (replace(x, provenance=replace(x.provenance, explains="model")) for x in rules)
        return replace(rules, rules=tuple(exact))
    return rules
