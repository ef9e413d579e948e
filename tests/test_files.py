"""Files are read with clear errors, and written whole or not at all."""

import os
import sys

import pytest

from extract_rules.errors import InputError
from extract_rules.extras import optional_library
from extract_rules.files import read_json, read_text
from extract_rules.output_files import write_atomically


def test_a_path_that_is_not_a_file(tmp_path):
    with pytest.raises(InputError, match=r"there is no file .*a\\nb"):
        read_text(tmp_path / "a\nb")
    with pytest.raises(InputError, match="is a folder"):
        read_text(tmp_path)


def test_json_errors_name_the_place_and_brackets_in_strings_are_not_nesting(tmp_path):
    (tmp_path / "a.json").write_text('{"a": "\\"' + "[" * 999 + '"}', encoding="utf-16")
    assert read_json(tmp_path / "a.json") == {"a": '"' + "[" * 999}
    (tmp_path / "a.json").write_text('{"a":\n}')
    with pytest.raises(InputError, match="line 2, column 1"):
        read_json(tmp_path / "a.json")


@pytest.mark.parametrize("link", [None, os.link, os.symlink])
def test_an_input_is_never_written_over(link, tmp_path):
    source = tmp_path / "rows.csv"
    source.write_text("kept")
    target = tmp_path / "other" if link else source
    if link:
        link(source, target)
    with pytest.raises(InputError, match="one of the inputs"):
        write_atomically(target, "new", inputs=[None, "-", str(source)])
    assert source.read_text() == "kept"


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path, monkeypatch):
    def full_disk(descriptor):
        raise OSError(28, "No space left on device")

    (tmp_path / "rule").write_text("old")
    monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.raises(InputError, match="No space left"):
        write_atomically(tmp_path / "rule", "new")
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("rule", "old")]


def test_a_write_keeps_a_link_and_the_permissions(tmp_path):
    (tmp_path / "rule").touch(0o600)
    (tmp_path / "link").symlink_to(tmp_path / "rule")
    write_atomically(tmp_path / "link", "⇔")
    assert (tmp_path / "rule").read_text(encoding="utf-8") == "⇔"
    assert (tmp_path / "rule").stat().st_mode & 0o777 == 0o600


def test_a_missing_library_names_its_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "openpyxl", None)
    with pytest.raises(InputError, match=r"pip install \"\.\[files\]\""):
        optional_library("openpyxl")
