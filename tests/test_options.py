"""An option is declared once: Python's errors name its keyword, and the command's its flag."""

import inspect
import re
from pathlib import Path

import pytest

import extract_rules as er
from extract_rules.options import as_flags


def test_each_caller_is_told_in_its_own_words(staff, command):
    with pytest.raises(er.InputError, match=re.escape("`top` needs `weak='right'`")):
        er.extract(*staff, top=2)
    assert "--top needs --weak right" in command("forest.pkl --data rows.csv --top 2").stderr


def test_users_text_is_not_respelt():
    message = "the model's column '`top`' is not \"`row`\": add `label`, or `trust=True`"
    assert (
        as_flags(message) == "the model's column '`top`' is not \"`row`\": add --class, or --trust"
    )
    assert as_flags("`functions` and `row`", {"row"}) == "`functions` and --row"


def test_a_function_shows_its_options_and_their_defaults():
    parameters = inspect.signature(er.strong_rule).parameters
    assert (parameters["form"].default, parameters["time_limit"].default) == ("dnf", None)
    assert "top" not in parameters


def test_only_the_command_spells_flags():
    package = Path(er.__file__).parent
    for path in set(package.rglob("*.py")) - {*package.glob("cli/*"), package / "options.py"}:
        assert not re.search(r"(?<![\w-])--[a-z]{3}", path.read_text(encoding="utf-8")), path
