"""How many examples a certificate needs."""

from extract_rules.errors import InputError
from extract_rules.options import whole
from extract_rules.pac import bounds
from extract_rules.pac.plan import DEFAULT_DELTA, DEFAULT_EPSILON, Bound, Plan


def sample_size(
    *,
    epsilon: float = DEFAULT_EPSILON,
    delta: float = DEFAULT_DELTA,
    max_errors: int = 0,
    size_limit: int | None = None,
    splits: int | None = None,
    classes: int = 2,
    bound: Bound = "exact",
) -> int:
    """The fewest examples that certify `epsilon` with at most `max_errors` errors among them.

    With `size_limit` and the number of candidate `splits`, this is the sample on which TrePAC
    grows its tree. Without them, it is a holdout for one rule. The "paper" bound reproduces the
    TrePAC paper's figures, which do not earn a certificate.

    >>> sample_size(epsilon=0.05, delta=0.05)
    59
    >>> sample_size(epsilon=0.2, delta=0.1, size_limit=10, splits=22, max_errors=10)
    361
    """
    Plan(epsilon=epsilon, delta=delta, size_limit=size_limit or 0, bound=bound)
    whole(0, 10**6).check("max_errors", max_errors)
    whole(2, 10**7).check("classes", classes)
    if size_limit is None and splits is None and bound == "exact":
        return bounds.exact_sample_size(epsilon, delta, max_errors)
    if size_limit is None or splits is None:
        raise InputError("a tree's sample depends on both `size_limit` and `splits`: give both")
    whole(1, 10**15).check("splits", splits)
    if bound == "paper":
        return bounds.paper_sample_size(epsilon, delta, max_errors, size_limit, splits)
    log_trees = bounds.log_tree_count(size_limit, splits, classes)
    return bounds.exact_sample_size(epsilon, delta, max_errors, log_trees)
