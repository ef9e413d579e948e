"""scikit-learn's trees and ensembles, and imbalanced-learn's, which predict as they do."""

import copy
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from extract_rules.models.importer import Importer
from extract_rules.models.pipelines.columns import Column
from extract_rules.models.scikit_learn import trees as sklearn_trees
from extract_rules.models.scikit_learn.hist_boosting import read_hist_boosting
from extract_rules.models.splits import SplitForest, public_name

_FAMILIES: dict[str, Callable[..., SplitForest]] = {
    "DecisionTree": sklearn_trees.read_forest,
    "ExtraTree": sklearn_trees.read_forest,
    "RandomForest": sklearn_trees.read_forest,
    "ExtraTrees": sklearn_trees.read_forest,
    "Bagging": sklearn_trees.read_bagging,
    "GradientBoosting": sklearn_trees.read_gradient_boosting,
    "HistGradientBoosting": read_hist_boosting,
}
_READERS = {
    **{f"sklearn.{family}Classifier": read for family, read in _FAMILIES.items()},
    **{f"sklearn.{family}Regressor": read for family, read in _FAMILIES.items()},
    # Its regressor takes a weighted median, which is no sum.
    "sklearn.AdaBoostClassifier": sklearn_trees.read_ada_boost,
    "imblearn.BalancedRandomForestClassifier": sklearn_trees.read_forest,
    "imblearn.BalancedBaggingClassifier": sklearn_trees.read_bagging,
    "imblearn.RUSBoostClassifier": sklearn_trees.read_ada_boost,
}


class ScikitLearn(Importer):
    estimators = _READERS.keys()

    def read(
        self, estimator: Any, columns: list[Column], *, sparse: bool, transformed: bool
    ) -> SplitForest:
        forest = _READERS[public_name(estimator)](estimator, columns)
        return replace(forest, accepts_missing=forest.accepts_missing and not sparse)

    def prepared(self, estimator: Any, inputs: Any) -> tuple[Any, Any]:
        quiet = copy.copy(estimator)
        quiet.verbose = 0
        return quiet, inputs
