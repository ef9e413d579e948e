"""Model formats that are recognised but not read, and what to do about each."""

from __future__ import annotations

import re
from collections.abc import Sequence

from extract_rules.errors import InputError

_SEARCHED_BYTES = 4096
_SAVE_AGAIN = "write the model with save_model('model.json')"
_FORMATS = (
    (
        rb"\Abinf|\Abs64\t|\ACONFIG-offset:|\x06\0{7}gbtree|\x04\0{7}dart|\x08\0{7}gblinear",
        "is in XGBoost's old binary format",
        "in XGBoost 3.0 or earlier, run xgboost.Booster(model_file=PATH).save_model('model.json')",
    ),
    (
        rb'\A\s*(booster\[0\]:\s+0:(\[|leaf=)|0:(\[.*\] yes=|leaf=)|\[\s*"?\s*\{\s*\\?"nodeid\\?")'
        rb'|\A\s*\[\s*"0:(\[|leaf=)|\A,?Tree,(Target,)?Node,ID,Feature,',
        "is a dump of XGBoost's trees, which lacks the objective and the base score",
        _SAVE_AGAIN,
    ),
    (
        rb'(?s)\A\s*\{\s*"learner":.*"generic_param"',
        "holds the settings that XGBoost's save_config gives, and no trees",
        _SAVE_AGAIN,
    ),
    (
        rb"(?s)\A\s*<.*(?<=[<:])PMML[\s>]",
        "is a PMML file",
        "export the model from its source as ONNX or in its own library's format",
    ),
    (
        rb"\ARD[ABX][23]\n|\AX\n\0\0\0[\x02\x03]|\AB\n[\x02\x03]\0\0\0|\AA\r?\n[23]\r?\n\d+\r?\n",
        "is an R data file",
        "in R, write a booster with xgb.save(model, 'model.json') or lgb.save(model, 'model.txt')",
    ),
)
_ARCHIVES = (
    (r"(^|/)model\.ini$", "is an H2O MOJO"),
    (r"(^|/)metadata/part-\d+|(^|/)bundle\.json$", "is a Spark model"),
)


def check_not_other_format(content: bytes, name: str) -> None:
    # In UTF-16, the formats that are text have a NUL beside every character.
    start = content[:_SEARCHED_BYTES]
    text = start.replace(b"\0", b"").lstrip(b"\xef\xbb\xbf\xfe\xff")
    for pattern, what, remedy in _FORMATS:
        if re.search(pattern, start) or re.search(pattern, text):
            raise _unread(name, what, remedy)


def check_not_other_archive(members: Sequence[str], name: str) -> None:
    for pattern, what in _ARCHIVES:
        if any(re.search(pattern, member) for member in members):
            raise _unread(name, what, "export it as ONNX")


def _unread(name: str, what: str, remedy: str) -> InputError:
    return InputError(
        f"{name} {what}, so it cannot be read: {remedy}; or leave the model out, and give what it "
        "predicts for your rows in `predictions`"
    )
