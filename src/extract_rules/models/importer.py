"""What is known of one library. A new one needs a subclass, and its names on the allow-list."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from typing import Any

from extract_rules.errors import InputError
from extract_rules.logic.literals import Value
from extract_rules.models.pipelines.columns import Column
from extract_rules.models.splits import SplitForest, not_trees, public_name
from extract_rules.tables.sheet import Sheet


class Importer:
    """The defaults suit any estimator in scikit-learn's style, which can be asked but not read."""

    estimators: Collection[str] = ()
    """The classes that `read` takes, as `public_name` gives them."""
    takes_categories = False
    """Whether it takes a frame's text only as pandas categoricals."""
    absent_is_missing = False
    """Whether an entry that a sparse matrix leaves out is missing, unlike a stored zero."""
    reads_sparse_alike = True
    """Whether a sparse matrix gives the same answers as a dense one."""
    rounds_by_type = False
    """Whether the same number can give another answer when its column has another type."""
    extremes_are_missing = False
    """Whether its tests for a missing value also pass the numbers at an end of float32."""
    cuts_at_values = False
    """Whether a split lies at a value of the training rows, where the last bit decides."""
    joins_names = False
    """Whether it stores a column such as "a b" as "a_b"."""

    def from_file(self, content: bytes, name: str, document: Any | None) -> Any | None:
        """The estimator in a file of the library's own format, or None if it is no such file.

        `document` is the content as JSON, if it is that.
        """
        return None

    def as_estimator(self, model: Any) -> Any:
        """What can be asked and read, where the library's own object for a model cannot."""
        return model

    def inputs(self, estimator: Any) -> tuple[int, Any | None]:
        """How many columns it was fitted on, and their names if it has any."""
        names = getattr(estimator, "feature_names_in_", None)
        if names is not None:
            return len(names), names
        if not hasattr(estimator, "n_features_in_"):
            raise InputError(f"the {public_name(estimator)} is not fitted: fit the whole pipeline")
        return estimator.n_features_in_, None

    def with_table(self, estimator: Any, sheet: Sheet, names: Sequence[str]) -> Any:
        """A copy that has learnt what it needs of the table, such as its categories' names.

        `names` are what the table calls the estimator's columns.
        """
        return estimator

    def category_lists(self, estimator: Any) -> dict[int, tuple[Value, ...]]:
        """The categories that it stores for some columns, even if its trees cannot be read."""
        return {}

    def read(
        self, estimator: Any, columns: list[Column], *, sparse: bool, transformed: bool
    ) -> SplitForest:
        """The trees that `predict` uses. The columns may be `transformed` by earlier steps."""
        raise not_trees(f"{public_name(estimator)} is not a tree model")

    def prepared(self, estimator: Any, inputs: Any) -> tuple[Any, Any]:
        """The estimator and its inputs, in the form in which to ask it."""
        return estimator, inputs

    def predict(self, estimator: Any, inputs: Any) -> Any:
        """The class of each row, or a regressor's number, by the library's own code."""
        estimator, inputs = self.prepared(estimator, inputs)
        return estimator.predict(inputs)

    def probabilities(self, estimator: Any, inputs: Any) -> Any:
        """A classifier's probabilities, as rows × classes, by the library's own code."""
        estimator, inputs = self.prepared(estimator, inputs)
        return estimator.predict_proba(inputs)
