from .errors import ExtractRulesWarning, InputError, Interrupted, SelfCheckError
from .jobs.apply.run import apply_rules
from .jobs.audit.result import Audit
from .jobs.audit.run import audit
from .jobs.describe.result import Description
from .jobs.describe.run import describe
from .jobs.estimator import RuleExtractor, RuleRegressor
from .jobs.explain.result import Explanations
from .jobs.explain.run import explain
from .jobs.formula.run import class_formula, from_sympy, path_formulas, to_sympy
from .jobs.lists.result import DecisionList
from .jobs.lists.run import decision_list
from .jobs.output import load_rules, render, save
from .jobs.probe.language_model import LanguageModel, MaskedLanguageModel
from .jobs.proofs.result import ProofCheck
from .jobs.proofs.run import check_proof
from .jobs.report.result import Report
from .jobs.report.run import report
from .jobs.rules.certify import certify
from .jobs.rules.functions import (
    approximate_rule,
    extract,
    frontier,
    left_weak_rule,
    right_weak_rule,
    strong_rule,
)
from .jobs.rules.result import Rule, RuleSet
from .jobs.surrogate.result import Surrogate, load_model
from .jobs.surrogate.run import topdown, trepac
from .jobs.verify.result import Verdict
from .jobs.verify.run import verify
from .logic.certificates import Certificate
from .logic.formulas import And, Or
from .logic.literals import Literal
from .models.black_boxes.oracles import Oracle
from .pac.domain import Domain
from .pac.sample_sizes import sample_size
from .trees.model import Model
from .version import __version__

__all__ = [
    "And",
    "Audit",
    "Certificate",
    "DecisionList",
    "Description",
    "Domain",
    "Explanations",
    "ExtractRulesWarning",
    "InputError",
    "Interrupted",
    "LanguageModel",
    "Literal",
    "MaskedLanguageModel",
    "Model",
    "Or",
    "Oracle",
    "ProofCheck",
    "Report",
    "Rule",
    "RuleExtractor",
    "RuleRegressor",
    "RuleSet",
    "SelfCheckError",
    "Surrogate",
    "Verdict",
    "__version__",
    "apply_rules",
    "approximate_rule",
    "audit",
    "certify",
    "check_proof",
    "class_formula",
    "decision_list",
    "describe",
    "explain",
    "extract",
    "from_sympy",
    "frontier",
    "left_weak_rule",
    "load_model",
    "load_rules",
    "path_formulas",
    "render",
    "report",
    "right_weak_rule",
    "sample_size",
    "save",
    "strong_rule",
    "to_sympy",
    "topdown",
    "trepac",
    "verify",
]
