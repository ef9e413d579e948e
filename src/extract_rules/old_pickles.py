"""Pickles name the module of each class. This keeps the names of earlier releases alive."""

import importlib
import sys
from dataclasses import MISSING, fields
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any, TypeVar, cast

_Data = TypeVar("_Data")

_PACKAGE = "extract_rules."
_RULES = "logic.rule_record logic.space jobs.rules.result"
_IMPORTERS = {
    "bands": "models.interval_splits",
    "catboost_categories": "models.catboost.categories",
    "catboost_files": "models.catboost.files",
    "catboost_format": "models.catboost.binary_format",
    "catboost_statistics": "models.catboost.statistics",
    "catboost_trees": "models.catboost.importer",
    "columns": "models.pipelines.columns",
    "combining": "models.scikit_learn.combined_forests",
    "crossings": "models.pipelines.crossings",
    "curves": "models.pipelines.curves",
    "encoders": "models.pipelines.encoders",
    "estimators": "models.estimators",
    "flatbuffers": "models.catboost.flatbuffers",
    "frame_encoders": "models.pipelines.frame_encoders",
    "hist_boosting": "models.scikit_learn.hist_boosting",
    "importer": "models.importer",
    "lightgbm_files": "models.lightgbm.files",
    "lightgbm_trees": "models.lightgbm.importer",
    "onnx_graphs": "models.onnx.graphs",
    "onnx_nodes": "models.onnx.nodes",
    "onnx_outputs": "models.onnx.outputs",
    "onnx_trees": "models.onnx.importer",
    "pipelines": "models.pipelines.steps",
    "scikit_learn": "models.scikit_learn.importer",
    "sklearn_trees": "models.scikit_learn.trees",
    "splits": "models.splits",
    "word_counts": "models.pipelines.word_counts",
    "wrappers": "models.scikit_learn.wrappers",
    "xgboost_files": "models.xgboost.files",
    "xgboost_trees": "models.xgboost.importer",
}
_MOVED = {
    **{
        f"{old}.importers.{x}": new for old in ("inputs", "models") for x, new in _IMPORTERS.items()
    },
    "api.auditing": "jobs.audit.result",
    "api.estimator": "jobs.estimator",
    "api.explanations": "jobs.explain.result",
    "api.proof_checking": "jobs.proofs.result",
    "api.results": _RULES,
    "api.surrogate": "jobs.surrogate.result",
    "api.verification": "jobs.verify.result",
    "export.tree_sketch": "logic.tree_sketch",
    "inputs.importers.votes": "trees.vote",
    "inputs.original": "models.original",
    "inputs.tree_file": "old_pickles",
    "logic.audits": "jobs.audit.record",
    "logic.explanations": "jobs.explain.record",
    "logic.rules": _RULES,
    "minimize.checking.checks": "check.verdicts",
    "models.storage": "models.column_types",
    "pac.oracles": "models.black_boxes.oracles",
    "report.tree_sketch": "logic.tree_sketch",
    "trees.features": "logic.features",
}
"""Where the classes of each old module are now."""
_RENAMED = {
    "_Origin": "Origin",
    "Counts": "CategoryCounts",
    "Curve": "Bend",
    "Node": "SketchNode",
    "OneHot": "OneHotSplit",
    "Threshold": "BorderSplit",
}


def with_class_defaults(cls: type[_Data]) -> type[_Data]:
    """An older pickle lacks newer fields, and the class itself has no default from a factory."""
    for field in fields(cast(Any, cls)):
        if field.default_factory is not MISSING:
            setattr(cls, field.name, field.default_factory())
    return cls


class TreeFile:
    """Held a surrogate's written trees. `Surrogate.__setstate__` takes them out."""


class _OldModules(MetaPathFinder, Loader):
    def find_spec(self, name: str, *_: object, **__: object) -> ModuleSpec | None:
        if any(f"{_PACKAGE}{old}.".startswith(f"{name}.") for old in _MOVED):
            return ModuleSpec(name, self, is_package=True)
        return None

    def exec_module(self, module: ModuleType) -> None:
        for new in _MOVED.get(module.__name__.removeprefix(_PACKAGE), "").split():
            names = vars(importlib.import_module(_PACKAGE + new))
            vars(module).update({x: names[x] for x in names if not x.startswith("__")})
            vars(module).update({old: names[x] for old, x in _RENAMED.items() if x in names})


def install() -> None:
    """Last in line, so that it is asked only about modules that no longer exist."""
    sys.meta_path.append(_OldModules())
