"""Run the examples on a page of the manual, in order, in the current folder.

A page opts in with the line `<!-- examples: tested -->`. Then:

- `python` blocks are executed and `pycon` blocks are doctests, all in one namespace;
- in `console` blocks each `$ extract-rules` or `$ cat` command is run. It must exit with 0, or
  with N if it ends in `# exit N`, and print the lines under it, if any. `...` matches anything;
- in a `console loose` block indented lines of output are not compared, since they hold the terms,
  and another version of a library may find other terms that are just as good;
- a block with `title="NAME"` after its language is written to the file NAME;
- other blocks, and any that follows `<!-- not run -->`, are skipped.
"""

import doctest
import re
import shlex
from pathlib import Path

from click.testing import CliRunner

from extract_rules.cli.main import main

MARKER = "<!-- examples: tested -->"
FLAGS = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
_BLOCK = re.compile(r"^(<!-- not run -->\s*)?```(\w*)([^\n]*)\n(.*?)^```", re.DOTALL | re.MULTILINE)
_COMMAND = re.compile(r"^\$ ([^\n]*)\n((?:(?!\$ )[^\n]*\n)*)", re.MULTILINE)


def run_page(text, name):
    """Run the page's examples, and return how many blocks were run."""
    namespace = {"__name__": "__main__"}
    count = 0
    for skipped, language, options, body in _BLOCK.findall(text):
        title = re.search(r'title="([^"]+)"', options)
        if title:
            Path(title[1]).write_text(body, encoding="utf-8")
        elif not skipped and language in _RUNNERS:
            if "loose" in options.split():
                body = re.sub(r"^( {4}.*\n)+", "...\n", body, flags=re.MULTILINE)
            _RUNNERS[language](body, namespace, name)
            count += 1
    return count


def _run_python(body, namespace, name):
    exec(compile(body, name, "exec"), namespace)


def _run_doctest(body, namespace, name):
    test = doctest.DocTestParser().get_doctest(body, namespace, name, name, 0)
    report = []
    outcome = doctest.DocTestRunner(optionflags=FLAGS).run(
        test, out=report.append, clear_globs=False
    )
    assert not outcome.failed, "".join(report)
    namespace.update(test.globs)


def _run_console(body, namespace, name):
    for line, expected in _COMMAND.findall(body.replace("\\\n", "")):
        program, *arguments = shlex.split(line, comments=True)
        assert program in ("extract-rules", "cat"), f"{name}: put `{line}` in an sh block"
        if program == "cat":
            printed = Path(arguments[0]).read_text(encoding="utf-8")
        else:
            result = CliRunner().invoke(main, arguments)
            code = re.search(r"# exit (\d+)$", line)
            assert result.exit_code == (int(code[1]) if code else 0), f"{line}\n{result.output}"
            printed = result.output
        matches = doctest.OutputChecker().check_output(expected, printed, FLAGS)
        assert matches or not expected.strip(), f"{name}: `{line}` printed\n{printed}"


_RUNNERS = {"python": _run_python, "pycon": _run_doctest, "console": _run_console}
