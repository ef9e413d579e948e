"""The tree file: one tree or a forest, with its domain, certificate and queried examples."""

from __future__ import annotations

import hashlib
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from msgspec import UNSET, Struct, UnsetType

from extract_rules.documents import as_document, canonical, check_version, converted, dumps
from extract_rules.errors import ExtractRulesWarning, InputError
from extract_rules.logic.certificates import Certificate
from extract_rules.logic.features import Feature
from extract_rules.logic.formulas import And
from extract_rules.logic.literals import Literal, Value
from extract_rules.logic.stored import (
    StoredFeature,
    StoredFormula,
    StoredStatement,
    read_stored_theory,
    read_term,
    stored_term,
    stored_theory,
)
from extract_rules.logic.table import Table, is_missing
from extract_rules.logic.theory import OneHot
from extract_rules.models.files.tree_nodes import (
    StoredTree,
    check_test,
    read_label,
    read_tree,
    stored_tree,
)
from extract_rules.trees.model import HeldOut, Model, Surrogacy, written_model
from extract_rules.wording import quoted

FORMAT = "extract-rules-tree/1"


class StoredDomain(Struct):
    features: list[StoredFeature]
    theory: tuple[StoredStatement, ...] = ()
    one_hot: tuple[OneHot, ...] = ()


class StoredTrees(Struct):
    format: str
    classes: tuple[Value, ...]
    domain: StoredDomain
    trees: list[StoredTree]
    letters: list[StoredFormula] | UnsetType = UNSET
    certificate: Certificate | UnsetType | None = UNSET
    examples: list[list[Value | None]] | UnsetType | None = UNSET
    holdout: HeldOut | UnsetType = UNSET
    checksum: str | UnsetType = UNSET


def render(model: Model) -> str:
    features, classes = model.ensemble.features, model.ensemble.classes
    domain = [StoredFeature(f.name, f.categories, f.accepts_missing) for f in features]
    stored = StoredTrees(
        FORMAT,
        classes,
        StoredDomain(domain, *stored_theory(model.theory)),
        [stored_tree(tree) for tree in model.written_trees],
        stored_term(model.extra_letters) or UNSET,
    )
    if (surrogacy := model.surrogacy) is not None:
        asked = (surrogacy.examples.columns[feature.name] for feature in features)
        columns = (np.where(is_missing(x), np.array(None), x).tolist() for x in asked)
        labels = [classes[answer] for answer in surrogacy.answers]
        stored.certificate = surrogacy.certificate
        stored.examples = [list(row) for row in zip(*columns, labels, strict=True)]
        stored.holdout = surrogacy.holdout or UNSET
        stored.checksum = checksum(as_document(stored))
    return dumps(stored)


def read_tree_file(document: Mapping[str, Any]) -> Model:
    """The model in a parsed tree file."""
    name = str(document.get("format"))
    check_version(name, FORMAT, "the tree file")
    if name != FORMAT and "rules" in document:
        raise InputError("that file holds rules, not a model: use `extract-rules apply` on it")
    if name != FORMAT:
        raise InputError(f"a tree file has the format {FORMAT!r}, not {quoted(name)}: correct it")
    try:
        return _model(converted(document, StoredTrees), checksum(document))
    except InputError as error:
        raise InputError(f"the tree file is not valid: {error}") from None


def checksum(document: Mapping[str, Any]) -> str:
    """Ties a certificate to the tree that earned it. Reformatting the file does not change it."""
    contents = {name: value for name, value in document.items() if name != "checksum"}
    return "sha256:" + hashlib.sha256(canonical(contents).encode()).hexdigest()


def _model(stored: StoredTrees, actual_checksum: str) -> Model:
    classes, domain = stored.classes, stored.domain
    features = [Feature(f.name, f.categories, bool(f.missing)) for f in domain.features]
    lists = {"classes": classes, "domain.features": tuple(f.name for f in features)}
    for index, feature in enumerate(features):
        if feature.categories is not None:
            lists[f"domain.features[{index}].categories"] = feature.categories
    for where, listed in lists.items():
        if not listed or len(set(listed)) < len(listed):
            raise InputError(f"{where} must list one or more, each once")
    if not stored.trees:
        raise InputError("trees is empty: list one tree or more")
    trees = (read_tree(x, f"trees[{i}]", features, classes) for i, x in enumerate(stored.trees))
    letters = read_term(stored.letters or (), {})
    check_test(And(letters), features, "letters")
    theory = read_stored_theory(domain.theory, domain.one_hot, {})
    numeric = [*(name for group in theory.one_hot for name in group.columns), *theory.integers]
    check_test(And(tuple(line.formula for line in theory.statements)), features, "domain.theory")
    check_test(And(tuple(Literal(name, "<=", 0.5) for name in numeric)), features, "domain")
    surrogacy = _surrogacy(stored, features, actual_checksum)
    return written_model(tuple(trees), features, classes, theory, letters, surrogacy)


def _surrogacy(stored: StoredTrees, features: Sequence[Feature], checksum: str) -> Surrogacy | None:
    certificate, rows = stored.certificate or None, stored.examples or []
    if certificate is None and not isinstance(stored.examples, list):
        return None
    if certificate and certificate.certified and stored.checksum != checksum:
        reason = "the tree file was changed after it was certified; it must be certified again"
        warnings.warn(reason, ExtractRulesWarning, stacklevel=2)
        certificate = replace(certificate, certified=False, reason=reason, bound=None)
    answers = []
    for index, row in enumerate(rows):
        where = f"examples[{index}]"
        if len(row) != len(features) + 1:
            raise InputError(f"{where} must list a value for each feature, and then the class")
        answers.append(stored.classes.index(read_label(row[-1], where, stored.classes)))
    columns = {}
    for index, feature in enumerate(features):
        values: list[Any] = [row[index] for row in rows]
        if feature.categories is None:
            values = converted(values, list[float | None], f"{quoted(feature.name)} in examples")
        columns[feature.name] = np.array(values, float if feature.categories is None else object)
    # An edited tree may have been fitted to the holdout.
    holdout = stored.holdout or None if stored.checksum == checksum else None
    if holdout and not all(0 <= place < len(rows) for place in holdout.examples):
        raise InputError("holdout.examples must list places among the examples")
    examples = Table(columns, len(rows))
    return Surrogacy(certificate, examples, np.array(answers, dtype=np.intp), holdout)
