"""The manual and the docstrings say what the product does."""

import doctest
import re
import shutil
from pathlib import Path

import click
import pytest

import extract_rules
from examples import demo
from extract_rules.cli import extract
from extract_rules.jobs.compiling import compile_kernels
from extract_rules.jobs.rules.options import EXTRACTING
from extract_rules.options import flag
from support.manual import FLAGS, MARKER, run_page

ROOT = Path(__file__).parents[2]
PAGES = {
    str(path.relative_to(ROOT)): path.read_text(encoding="utf-8")
    for path in sorted([ROOT / "README.md", *ROOT.glob("docs/**/*.md")])
}
DOCUMENTED = [
    name for name in extract_rules.__all__ if ">>>" in (getattr(extract_rules, name).__doc__ or "")
]


@pytest.fixture(scope="module")
def demo_files(tmp_path_factory):
    compile_kernels()
    folder = tmp_path_factory.mktemp("demo")
    demo.write_files(folder)
    return folder


@pytest.fixture
def in_demo_folder(demo_files, tmp_path, monkeypatch):
    shutil.copytree(demo_files, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)


@pytest.mark.usefixtures("in_demo_folder")
@pytest.mark.parametrize("page", [name for name, text in PAGES.items() if MARKER in text])
def test_the_examples_of_a_page(page):
    assert run_page(PAGES[page], page) > 0


@pytest.mark.usefixtures("in_demo_folder")
def test_the_commands_of_the_demo():
    commands = "".join(
        f"$ extract-rules {arguments} --time-limit 2\n" for _, arguments in demo.STEPS
    )
    assert run_page(f"```console\n{commands}```\n", "demo") == 1
    assert "<svg" in Path("report.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    "block",
    [
        "```console\n$ extract-rules --version\nsomething else\n```",
        "```console\n$ extract-rules absent.pkl\n```",
        "```pycon\n>>> 1 + 1\n3\n```",
    ],
)
def test_a_wrong_example_is_noticed(block):
    with pytest.raises(AssertionError):
        run_page(block, "page")


@pytest.mark.usefixtures("in_demo_folder")
@pytest.mark.parametrize("name", DOCUMENTED)
def test_the_example_in_a_docstring(name):
    public = getattr(extract_rules, name)
    runner = doctest.DocTestRunner(optionflags=FLAGS)
    for test in doctest.DocTestFinder().find(public, name):
        assert not runner.run(test).failed
    assert runner.tries > 0


def test_the_reference_lists_every_flag_option_and_name():
    flags = [name for p in extract.command.params if isinstance(p, click.Option) for name in p.opts]
    mentioned = set(re.findall(r"[\w-]+", PAGES["docs/reference.md"]))
    assert {*flags, *extract_rules.__all__} <= mentioned
    assert {option.name for option in EXTRACTING if flag(option.name) not in flags} == {"functions"}


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_to_files(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", PAGES[page], flags=re.DOTALL)
    targets = re.findall(r"\]\((?!\w+:)([^)#]+)[^)]*\)", prose)
    assert [target for target in targets if not ((ROOT / page).parent / target).exists()] == []
