"""A table as people save it reads as the clean one does, or the error says where and why."""

import csv
import gzip
import io
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pytest
from scipy import sparse

from extract_rules import limits
from extract_rules.errors import ExtractRulesWarning, InputError
from extract_rules.logic.features import Feature
from extract_rules.tables.reading import read_table

NAN = np.nan
FEATURES = [
    Feature("body mass"),
    Feature("depth"),
    Feature("île", ("Dream, North", "NA", "None", "Côte")),
    Feature("tagged"),
]
CLEAN = {
    "body mass": [3750.0, 4200.0, NAN, 12000.0],
    "depth": [18.7, -0.25, 1.125, 0.1 + 0.2],
    "île": ["Côte", "NA", None, "Dream, North"],
    "tagged": [1.0, 0.0, 0.0, 1.0],
}
FRAME = pd.DataFrame(CLEAN).astype({"tagged": bool})
TEXT = FRAME.to_csv(index=False)
HEADER, *LINES = TEXT.splitlines()
GERMAN = FRAME.to_csv(index=False, sep=";", decimal=",")


@pytest.fixture
def read(tmp_path):
    def read(content, features=FEATURES):
        (tmp_path / "rows").write_bytes(content.encode() if isinstance(content, str) else content)
        return columns(read_table(tmp_path / "rows", features))

    return read


def columns(table):
    return {name: column.tolist() for name, column in table.columns.items()}


def saved(write):
    buffer = io.BytesIO()
    write(buffer)
    return buffer.getvalue()


def zipped(buffer):
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.writestr("rows.csv", TEXT)


AS_SAVED = {
    "clean": TEXT,
    "tabs": FRAME.to_csv(index=False, sep="\t"),
    "bars": FRAME.to_csv(index=False, sep="|"),
    "decimal commas": GERMAN,
    "thousands dots": GERMAN.replace("3750,0", "3.750").replace("12000,0", "12.000"),
    "thousands commas": TEXT.replace("3750.0", '"3,750"').replace("12000.0", "12\u202f000"),
    "quoted decimal commas": FRAME.to_csv(index=False, decimal=","),
    "separator hint": "sep=;\n" + GERMAN,
    **{
        name: TEXT.encode(name) for name in ("utf-8-sig", "utf-16", "utf-16-be", "utf-32", "cp1252")
    },
    "windows lines": TEXT.replace("\n", "\r\n"),
    "old mac lines": TEXT.replace("\n", "\r"),
    "title": "Birds; a survey, 2024\n\ndepth,,,\n" + TEXT,
    "blank lines": "\n" + TEXT.replace("\n", "\n \n"),
    "all quoted": FRAME.to_csv(index=False, quoting=csv.QUOTE_ALL),
    "padded": TEXT.replace(",", ", ").replace("Dream,  ", "Dream, "),
    "upper case": TEXT.upper(),
    "underscores": TEXT.replace("body mass", "Body_Mass"),
    "decomposed accents": TEXT.replace("ô", "o\u0302").replace("î", "i\u0302"),
    "index": FRAME.to_csv(),
    "row names from R": "\n".join([HEADER, *(f'"{i}",{line}' for i, line in enumerate(LINES))]),
    "other order and extras": FRAME.iloc[:, ::-1].assign(note='a "b"\nc').to_csv(index=False),
    "very long cells": FRAME.assign(note="word, " * 30_000).to_csv(index=False),
    "trailing commas": "\n".join([HEADER, *(line + "," for line in LINES)]),
    "yes and no": TEXT.replace("True", "Yes").replace("False", "no"),
    "t and f": TEXT.replace("True", "T").replace("False", "F"),
    "trailing minus": TEXT.replace("-0.25", "0.25-"),
    "typographic minus": TEXT.replace("-", "−"),
    **{
        f"{gap} for a gap": FRAME.to_csv(index=False, na_rep=gap)
        for gap in ("?", "N/A", "NULL", "-", ".")
    },
    "gzip": gzip.compress(TEXT.encode()),
    "zip": saved(zipped),
    "parquet": saved(FRAME.set_index("depth").to_parquet),
}


@pytest.mark.filterwarnings("error", "ignore:.*knows only its own spelling")
@pytest.mark.parametrize("form", AS_SAVED)
def test_a_file_as_people_save_it(form, read):
    np.testing.assert_equal(read(AS_SAVED[form]), CLEAN)


@pytest.mark.parametrize(
    ("text", "warning"),
    [
        (TEXT + ",,,\n", "skipped line 6, with no values"),
        ("\n".join([HEADER, LINES[0], HEADER, *LINES[1:]]), "skipped line 3, repeating the header"),
        (TEXT.replace("\n", "\n-,-,,-\n", 1), "skipped line 2, which holds units"),
        (TEXT.replace("\n", "\n[-],---,(-),–\n", 1), "skipped line 2, which holds units"),
        (TEXT + "Source: our survey\n", "skipped line 6, a note"),
    ],
)
def test_a_skipped_row_is_named(text, warning, read):
    with pytest.warns(ExtractRulesWarning, match=warning):
        np.testing.assert_equal(read(text), CLEAN)


@pytest.mark.parametrize("form", ["csv", "xlsx"])
@pytest.mark.parametrize("units", [["-", "-", "-"], ["-", "-", "kg"], ["n/a", "none", ""]])
def test_a_row_of_units_is_named(units, form, read):
    rows = [["a", "b", "unread"], units, [1, 2, 3], [4, 5, 6]]
    text = "\n".join(",".join(map(str, row)) for row in rows)
    content = text if form == "csv" else saved(workbook(data=rows).save)
    with pytest.warns(ExtractRulesWarning, match="(line|row) 2, .*units"):
        read(content, [Feature("a"), Feature("b")])


@pytest.mark.filterwarnings("error")
def test_dashes_that_other_rows_have_are_data(read):
    expected = {"a": [NAN, 1, NAN], "b": [NAN, NAN, 2]}
    np.testing.assert_equal(read("a,b\n-,-\n1,-\n-,2\n", None), expected)


@pytest.mark.parametrize("form", ["csv", "xlsx"])
def test_rows_above_the_header_are_not_lost_silently(form, read):
    rows = [["Birds"], ["x", 1], ["y", 2], ["a", "b"], ["x", 3], ["y", 4]]
    text = "\n".join(",".join(map(str, row)) for row in rows)
    content = text if form == "csv" else saved(workbook(data=rows).save)
    with pytest.warns(ExtractRulesWarning, match="s 2, 3 did not count as data"):
        assert read(content, [Feature("b")]) == {"b": [3, 4]}


def test_a_first_row_with_categories_is_not_taken_for_the_header(read):
    assert read("x,1\ny,2\nx,3\n", None) == {"x0": ["x", "y", "x"], "x1": [1, 2, 3]}
    with pytest.warns(ExtractRulesWarning, match="line 1 did not count as data"):
        assert list(read("x,1,5\ny,2,6\n", None)) == ["x", "1", "5"]


def test_an_unknown_category_is_one_category_however_its_accents_are_stored(read):
    assert read("c\né\ne\u0301\n", [Feature("c", ("a",))]) == {"c": ["é", "é"]}


def test_an_empty_row_is_data_where_every_column_has_gaps(read):
    with pytest.warns(ExtractRulesWarning, match="line 3, with every value missing"):
        np.testing.assert_equal(
            read("a,b\n1,\n,\n,2\n", None), {"a": [1, NAN, NAN], "b": [NAN, NAN, 2]}
        )
    np.testing.assert_equal(read('a\n1\n""\n2\n', None), {"a": [1, NAN, 2]})


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a,b\n1,2\n\n3,about 4\n", "line 4, column 'b': 'about 4' is not a number"),
        ("a,b\n" + "1,2\n" * 50 + "3,#DIV/0!\n", "line 52, column 'b'"),
        ("a,b\n1,45%\n", "'45%' is not a number"),
        ("a,b\n1,10²\n", "is not a number"),
        ("a,b\n1,F\n2,F\n", "'F' is not a number"),
        ("a,b\n1,\x1b[2J\n", r"'\\x1b\[2J'"),
        ("a;b\n1;1.234\n", r"line 2, column 'b': '1.234' may mean 1.234 or 1234"),
        ('a,b\n1,"1,234"\n', "may mean 1.234 or 1234"),
        ("a,b\n1,2\n3\n4,5\n", "line 3 has 1 cell, where the table has 2 columns"),
        ("a,b\n1,2\n3,4,5\n", "line 3 has 3 cells"),
        ('a,b,c\n1,2,"x\n3,4,y\n', "line 2: a quotation mark is not closed"),
        ('a,b,c\n1,2,"x\n3,4,y"\n', "line 2: a quotation mark is not closed"),
        ("a,b,b\n1,2,3\n", "2 columns that could be 'b'"),
        ("a,c\n1,2\n", "lacks the column 'b'.*it has 'a', 'c'"),
        ("id,a,b\nx,1,2\nTotal,1,2\n", "line 3 starts with 'Total'"),
        ("a,b\n" + "1,2\n" * 30 + "1,\0\n", "line 32 holds a NUL"),
        ("a,b\n", "has no rows"),
        ("", "is empty"),
        (b"\xd0\xcf\x11\xe0....", "format that cannot be read"),
        (b"\x89PNG\0\x81\0\0\0\x90", "is not text"),
        (gzip.compress(b"a,b\n1,2\n")[:-9], "cut short or damaged"),
        (AS_SAVED["parquet"][:-20], "cut short or damaged"),
        (saved(lambda buffer: np.save(buffer, np.array([[None]]))), "pickled objects"),
        (saved(lambda buffer: np.save(buffer, np.zeros((2, 3)))), "3 columns without names"),
    ],
    # Compressed bytes hold a timestamp, and an id must be the same in every collection.
    ids=lambda value: "bytes" if isinstance(value, bytes) else value[:40],
)
def test_what_is_ambiguous_or_unreadable_is_refused(text, message, read):
    with pytest.raises(InputError, match=message):
        read(text, [Feature("a"), Feature("b")])


def test_every_float_comes_back_as_it_was_written(read):
    values = np.random.default_rng(0).lognormal(0, 9, size=(1000, 2))
    frame = pd.DataFrame(values, columns=["a", "b"])
    for options in ({}, {"sep": ";", "decimal": ","}):
        assert read(frame.to_csv(index=False, **options), None) == frame.to_dict("list")


def test_one_column_with_decimal_commas(read):
    assert read("a\n1,5\n2,25\n", [Feature("a")]) == {"a": [1.5, 2.25]}


def test_a_header_that_looks_like_zlib(read):
    assert read("x^2,y\n1,2\n", None) == {"x^2": [1], "y": [2]}


def test_standard_input(monkeypatch):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(AS_SAVED["gzip"])))
    np.testing.assert_equal(columns(read_table("-", FEATURES)), CLEAN)


def test_files_without_a_header(read):
    array = np.array([[1.5, 2], [3, 4]])
    expected = {"x0": [1.5, 3], "x1": [2, 4]}
    assert read(saved(lambda buffer: np.save(buffer, array)), None) == expected
    for delimiter in ", ":
        assert (
            read(saved(lambda b, d=delimiter: np.savetxt(b, array, delimiter=d)), None) == expected
        )
    assert read(pd.DataFrame(array).to_csv(), None) == {"0": [1.5, 3], "1": [2, 4]}


def test_types_are_inferred_without_losing_a_category_called_none(read):
    text = "Survey\n,n,word,flag,code\n0,1,None,True,yes\n1,NA,NA,false,no\n2,2.5,,TRUE,no\n"
    expected = {
        "n": [1, NAN, 2.5],
        "word": ["None", "NA", None],
        "flag": [1, 0, 1],
        "code": ["yes", "no", "no"],
    }
    np.testing.assert_equal(read(text, None), expected)


def test_categories_keep_the_type_and_spelling_that_the_model_has(read):
    features = [Feature("n", (1, 2)), Feature("zip", ("007", "1")), Feature("b", (False, True))]
    found = read("n,zip,b\n1.0,7,yes\n2,1,0\n", features)
    assert repr(found) == repr({"n": [1, 2], "zip": ["007", "1"], "b": [True, False]})
    with pytest.raises(InputError, match="does not know the category 'one'"):
        read("n\none\n", features[:1])


def test_categories_that_differ_only_in_case_stay_apart(read):
    feature = Feature("c", ("ab", "AB"))
    assert read("c\n07\n7\n", [Feature("c", ("7", "07"))]) == {"c": ["07", "7"]}
    assert read("c\nAB\n ab\n", [feature]) == {"c": ["AB", "ab"]}
    with pytest.raises(InputError, match="'Ab' may be any of 'ab', 'AB'"):
        read("c\nAb\n", [feature])


def test_in_memory_a_category_is_taken_as_the_model_would_take_it():
    frame = pd.DataFrame({"c": ["ab", " AB", "NA"]})
    assert columns(read_table(frame, [Feature("c", ("ab",))])) == {"c": ["ab", " AB", "NA"]}


@pytest.mark.parametrize(
    "source",
    [
        FRAME,
        FRAME.convert_dtypes(),
        FRAME.astype({"île": "category"}),
        FRAME.to_numpy(),
        FRAME.to_dict("records"),
        FRAME.to_records(index=False),
        pl.from_pandas(FRAME),
        pl.from_pandas(FRAME).lazy().with_columns(pl.col("île").cast(pl.Categorical)),
    ],
    ids=lambda source: type(source).__name__,
)
def test_tables_in_memory(source):
    np.testing.assert_equal(columns(read_table(source, FEATURES)), CLEAN)


@pytest.mark.parametrize("kind", [sparse.csr_matrix, sparse.coo_array, np.ma.masked_array])
def test_matrices(kind):
    assert columns(read_table(kind(np.array([[0, 2], [3, 0]])))) == {"x0": [0, 3], "x1": [2, 0]}


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (object(), "is a object"),
        (np.zeros((1, 1, 1)), "3 dimensions"),
        (pd.DataFrame({"a": pd.to_datetime(["2024-01-02"])}), "row 1, column 'a': '2024-01-02'"),
        (pd.DataFrame({"a": [[1]]}), "is not a number"),
    ],
)
def test_what_is_not_a_table_of_numbers(source, message):
    with pytest.raises(InputError, match=message):
        read_table(source, [Feature("a")])


def workbook(**sheets):
    book = openpyxl.Workbook()
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    return book


def test_a_workbook_with_notes_a_title_and_merged_cells(read):
    rows = [
        ["Birds"],
        [],
        [None, "A", "b "],
        [None, "x", 1.5],
        [None, None, "2,5"],
        [None, "y", True],
    ]
    book = workbook(notes=[["Read me", "first"], ["a", 1]], data=rows)
    book["data"].merge_cells("B4:B5")
    found = read(saved(book.save), [Feature("a", ("x", "y")), Feature("b")])
    assert found == {"a": ["x", "x", "y"], "b": [1.5, 2.5, 1]}


def test_a_formula_without_its_result_is_not_a_missing_value(read):
    with pytest.raises(InputError, match=r"row 3, column 'b'.*formula"):
        read(saved(workbook(data=[["a", "b"], [1, 2], [3, "=A3*2"]]).save), [Feature("b")])


def test_a_workbook_with_two_tables_says_which_was_read(read):
    with pytest.warns(ExtractRulesWarning, match="the sheet 'one', and not 'two'"):
        assert read(saved(workbook(one=[["a"], [1]], two=[["a"], [2]]).save), None) == {"a": [1]}


@pytest.mark.parametrize("form", ["clean", "parquet"])
@pytest.mark.parametrize("limit", ["ROWS", "COLUMNS", "CELLS"])
def test_limits(limit, form, read, monkeypatch):
    monkeypatch.setattr(limits, limit, 3)
    with pytest.raises(InputError, match="where the limit is 3"):
        read(AS_SAVED[form])


@pytest.mark.parametrize(("limit", "size"), [("ROWS", 4), ("CELLS", 16)])
@pytest.mark.parametrize(
    "form",
    ["clean", "title", "blank lines", "old mac lines", "trailing commas", "all quoted", "gzip"],
)
def test_a_text_past_a_limit_is_refused_before_it_is_split(form, limit, size, read, monkeypatch):
    monkeypatch.setattr(limits, limit, size)
    np.testing.assert_equal(read(AS_SAVED[form]), CLEAN)
    monkeypatch.setattr(limits, limit, size - 1)
    monkeypatch.delattr("extract_rules.tables.delimited._body")
    with pytest.raises(InputError, match=f"where the limit is {size - 1}"):
        read(AS_SAVED[form])
