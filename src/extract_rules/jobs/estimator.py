"""Rule extraction as a scikit-learn classifier or regressor."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
from sklearn.base import (
    BaseEstimator,
    ClassifierMixin,
    MetaEstimatorMixin,
    RegressorMixin,
    clone,
    is_classifier,
)
from sklearn.exceptions import NotFittedError
from sklearn.frozen import FrozenEstimator
from sklearn.utils import _safe_indexing, get_tags
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, column_or_1d, has_fit_parameter, validate_data

from extract_rules.errors import InputError
from extract_rules.jobs.lists.result import DecisionList
from extract_rules.jobs.lists.run import decision_list
from extract_rules.jobs.rules.run import run
from extract_rules.logic.precedence import NO_CLASS
from extract_rules.problem.rule_rows import decide, read_rows
from extract_rules.search.question import Question
from extract_rules.tables.weights import checked_weights


class _StandIn(MetaEstimatorMixin, BaseEstimator):  # type: ignore[misc]
    """What the classifier and the regressor share."""

    estimator: Any

    def _prepared(self, X: Any, y: Any, sample_weight: Any) -> tuple[Any, dict[str, Any]]:
        """Sets `estimator_`, and gives the rows and the options to extract with."""
        X, options = self._validated(X, reset=True), self.get_params(deep=False)
        del options["estimator"]
        if sample_weight is not None:
            sample_weight = checked_weights(
                sample_weight, X.shape[0] if hasattr(X, "shape") else len(X)
            )
        self.estimator_ = self._fitted(X, y, sample_weight)
        if sample_weight is not None:
            # As elsewhere in scikit-learn, a row of weight 0 is as good as absent.
            kept = np.flatnonzero(sample_weight)
            X, options["weights"] = _safe_indexing(X, kept), sample_weight[kept]
        return X, options

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        if hasattr(self.estimator, "__sklearn_tags__"):
            inner = get_tags(self.estimator).input_tags
            tags.input_tags.allow_nan, tags.input_tags.sparse = inner.allow_nan, inner.sparse
        return tags

    def _validated(self, X: Any, *, reset: bool) -> Any:
        # A frame keeps its names and its categories. A pipeline's tags do not say what it takes.
        if hasattr(X, "columns") or hasattr(self.estimator, "steps"):
            return validate_data(self, X, reset=reset, skip_check_array=True)
        finite = "allow-nan" if get_tags(self).input_tags.allow_nan else True
        return validate_data(self, X, reset=reset, accept_sparse="csr", ensure_all_finite=finite)

    def _fitted(self, X: Any, y: Any, weights: Any) -> Any:
        estimator = self.estimator
        if isinstance(estimator, FrozenEstimator):
            return estimator.estimator
        if not hasattr(estimator, "fit"):
            return estimator
        try:
            check_is_fitted(estimator)
        except NotFittedError:
            if y is None:
                raise InputError(
                    f"{type(self).__name__} requires y to be passed, but the target y is None: "
                    "pass y, or an estimator that is already fitted"
                ) from None
            y = column_or_1d(y, warn=True)
            if is_classifier(self):
                check_classification_targets(y)
            takes_weights = weights is not None and has_fit_parameter(estimator, "sample_weight")
            return clone(estimator).fit(
                X, y, **({"sample_weight": weights} if takes_weights else {})
            )
        return estimator


class RuleExtractor(ClassifierMixin, _StandIn):  # type: ignore[misc]
    """A classifier that predicts with the rules of another model.

    `fit` uses a fitted `estimator` as it is, and fits a clone of an unfitted one. Cloning forgets
    a fit, so inside GridSearchCV wrap a fitted model in `sklearn.frozen.FrozenEstimator`. The
    other parameters are those of `extract`.

    After `fit`, `rules_` holds a rule for each class and `estimator_` the model. `predict` settles
    overlaps as `apply_rules` does, and gives rows in a gap `default_class_`, the class that the
    model predicted most often. With `as_list`, `rules_` is one `DecisionList`, which leaves no gap.

    >>> from sklearn.tree import DecisionTreeClassifier
    >>> extractor = RuleExtractor(DecisionTreeClassifier())
    >>> extractor.fit([[1], [2], [3], [4]], [0, 0, 1, 1]).predict([[0], [9]])
    array([0, 1])
    """

    def __init__(
        self,
        estimator: Any,
        *,
        threshold: float | None = None,
        budget: int | None = None,
        min_fidelity: float | None = None,
        objective: Literal["literals", "terms"] = "literals",
        form: Literal["dnf", "cnf", "any"] = "dnf",
        vote: Literal["model", "hard"] = "model",
        one_hot: str | Sequence[str] | None = None,
        time_limit: float | None = None,
        seed: int = 0,
        n_jobs: int | None = None,
        exclude: str | Sequence[str] | None = None,
        max_term_size: int | None = None,
        min_support: int | None = None,
        cuts: Literal["model", "data", "round"] = "model",
        where: str | None = None,
        balanced: bool = False,
        min_precision: float | None = None,
        neighbours: bool = False,
        as_list: bool = False,
    ) -> None:
        self.estimator = estimator
        self.threshold = threshold
        self.budget = budget
        self.min_fidelity = min_fidelity
        self.objective = objective
        self.form = form
        self.vote = vote
        self.one_hot = one_hot
        self.time_limit = time_limit
        self.seed = seed
        self.n_jobs = n_jobs
        self.exclude = exclude
        self.max_term_size = max_term_size
        self.min_support = min_support
        self.cuts = cuts
        self.where = where
        self.balanced = balanced
        self.min_precision = min_precision
        self.neighbours = neighbours
        self.as_list = as_list

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> RuleExtractor:
        """Extract rules on the rows `X`. `y` is used only to fit an unfitted estimator.

        `sample_weight` weighs the rules' errors, and goes to that fit too if it takes weights.
        """
        X, options = self._prepared(X, y, sample_weight)
        as_list = options.pop("as_list")
        found: Any = (
            _listed(self.estimator_, X, options)
            if as_list
            else run(self.estimator_, X, None, options)
        )
        self.rules_ = found
        self.classes_ = np.asarray(getattr(self.estimator_, "classes_", self.rules_.classes))
        if as_list:
            self.default_class_ = self.classes_[
                self.rules_.classes.index(self.rules_.otherwise.answer)
            ]
            return self
        sizes = [0 if rule.coverage is None else rule.coverage.class_rows for rule in self.rules_]
        if sample_weight is not None:
            winners, _ = decide(self.rules_, read_rows(self.rules_, X))
            decided = winners != NO_CLASS
            sizes = np.bincount(winners[decided], options["weights"][decided], len(sizes)).tolist()
        self.default_class_ = self.classes_[np.argmax(sizes)]
        return self

    def predict(self, X: Any) -> NDArray[Any]:
        """The class that the rules give each row."""
        check_is_fitted(self, "rules_")
        X = self._validated(X, reset=False)
        if isinstance(self.rules_, DecisionList):
            places: dict[Any, int] = {
                label: index for index, label in enumerate(self.rules_.classes)
            }
            places[None] = self.classes_.tolist().index(self.default_class_)
            return np.asarray(self.classes_[[places[x] for x in self.rules_.predict(X).tolist()]])
        rows = read_rows(self.rules_, X)
        winners, _ = decide(self.rules_, rows)
        predicted: NDArray[Any] = self.classes_[winners]
        predicted[winners == NO_CLASS] = self.default_class_
        return predicted

    def __setstate__(self, state: dict[str, Any]) -> None:
        # An older pickle lacks the newer parameters.
        super().__setstate__(vars(RuleExtractor(None)) | state)


class RuleRegressor(RegressorMixin, _StandIn):  # type: ignore[misc]
    """A regressor that predicts with a decision list for another, as `RuleExtractor` does.

    After `fit`, `rules_` is the `DecisionList`. The parameters are those of `decision_list`.

    >>> from sklearn.tree import DecisionTreeRegressor
    >>> regressor = RuleRegressor(DecisionTreeRegressor(), budget=1)
    >>> regressor.fit([[1], [2], [3], [4]], [1, 2, 7, 8]).predict([[0], [9]])
    array([1.5, 7.5])
    """

    def __init__(
        self,
        estimator: Any,
        *,
        budget: int | None = None,
        min_fidelity: float | None = None,
        one_hot: str | Sequence[str] | None = None,
        time_limit: float | None = None,
        seed: int = 0,
        n_jobs: int | None = None,
        exclude: str | Sequence[str] | None = None,
        max_term_size: int | None = None,
        min_support: int | None = None,
        cuts: Literal["model", "data", "round"] = "model",
        neighbours: bool = False,
    ) -> None:
        self.estimator = estimator
        self.budget = budget
        self.min_fidelity = min_fidelity
        self.one_hot = one_hot
        self.time_limit = time_limit
        self.seed = seed
        self.n_jobs = n_jobs
        self.exclude = exclude
        self.max_term_size = max_term_size
        self.min_support = min_support
        self.cuts = cuts
        self.neighbours = neighbours

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> RuleRegressor:
        """Find the list on the rows `X`. `y` is used only to fit an unfitted estimator."""
        X, options = self._prepared(X, y, sample_weight)
        self.rules_ = decision_list(self.estimator_, X, **options)
        return self

    def predict(self, X: Any) -> NDArray[np.float64]:
        """The number that the list gives each row."""
        check_is_fitted(self, "rules_")
        return self.rules_.predict(self._validated(X, reset=False)).astype(np.float64)


def _listed(model: Any, rows: Any, options: dict[str, Any]) -> DecisionList:
    for name in ("objective", "form", "min_precision"):
        if options.pop(name) != getattr(Question, name):
            raise InputError(f"`{name}` is for rules: leave it out, or leave out `as_list`")
    return decision_list(model, rows, **options)
