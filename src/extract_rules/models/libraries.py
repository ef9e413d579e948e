"""The importer for each library."""

from extract_rules.models.catboost.importer import CatBoost
from extract_rules.models.importer import Importer
from extract_rules.models.lightgbm.importer import LightGBM
from extract_rules.models.onnx.importer import Onnx, OnnxModel
from extract_rules.models.scikit_learn.importer import ScikitLearn
from extract_rules.models.scikit_learn.wrappers import WRAPPERS, Wrapper, members_of
from extract_rules.models.splits import public_name
from extract_rules.models.xgboost.importer import XGBoost

IMPORTERS: dict[str, Importer] = {
    "sklearn": ScikitLearn(),
    "imblearn": ScikitLearn(),
    "xgboost": XGBoost(),
    "lightgbm": LightGBM(),
    "catboost": CatBoost(),
    "onnx": Onnx(),
}


def library_of(estimator: object) -> str:
    return public_name(estimator).partition(".")[0]


def importer_of(estimator: object) -> Importer:
    if public_name(estimator) in WRAPPERS:
        return Wrapper([importer_of(member) for member in members_of(estimator)])
    library = "onnx" if isinstance(estimator, OnnxModel) else library_of(estimator)
    return IMPORTERS.get(library, Importer())
