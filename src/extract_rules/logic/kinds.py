"""The words that sort rules and claims. The command imports this, so it must stay light."""

from typing import Literal, TypeAlias

Kind: TypeAlias = Literal["strong", "right", "left", "approximate"]
AskedScope: TypeAlias = Literal["data", "space"]
Scope: TypeAlias = Literal["data", "space", "typical"]
"""A typical rule was fitted to drawn rows, and its figures are estimates."""
Form: TypeAlias = Literal["dnf", "cnf", "any"]
Status: TypeAlias = Literal["optimal", "feasible", "none", "unknown"]
VoteName: TypeAlias = Literal["model", "hard"]
