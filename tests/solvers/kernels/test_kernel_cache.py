"""Any kernel's cache survives damage, in fresh processes because bad machine code crashes them."""

import os
import subprocess
import sys

SCRIPT = """
from rule_solvers.kernels.jit import kernel

{}
kernels = [value for name, value in list(globals().items()) if name.startswith("add_")]
print(sum(add(1) + add(0.5) for add in kernels), sum(len(add.stats.cache_hits) for add in kernels))
"""
KERNEL = "@kernel\ndef add_{0}(x):\n    return x + {0}\n"


def zeroed(content):
    third = len(content) // 3
    return content[:third] + bytes(third) + content[2 * third :]


def test_damaged_files_are_rebuilt_and_intact_ones_kept(tmp_path):
    damages = [lambda _: b"", lambda content: content[:-40], zeroed]
    cases = [(suffix, damage) for suffix in ("nbi", "nbc") for damage in damages]
    (tmp_path / "kernels.py").write_text(SCRIPT.format("".join(map(KERNEL.format, range(8)))))

    def total_and_hits():
        settings = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
        command = [sys.executable, tmp_path / "kernels.py"]
        return subprocess.check_output(command, env=settings, text=True).split()

    assert total_and_hits() == ["68.0", "0"]
    for number, (suffix, damage) in enumerate(cases):
        for path in tmp_path.rglob(f"*add_{number}-*.{suffix}"):
            path.write_bytes(damage(path.read_bytes()))
    # Code for an integer where the index expects code for a float.
    for_integers, for_floats = sorted(tmp_path.rglob("*add_6-*.nbc"))
    for_floats.write_bytes(for_integers.read_bytes())
    assert total_and_hits() == ["68.0", "3"]
    assert total_and_hits() == ["68.0", "16"]


def test_what_the_second_process_compiles_is_not_compiled_again(tmp_path):
    settings = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    helping = [sys.executable, "-m", "rule_solvers.warm_up", "forest"]
    subprocess.run(helping, env=settings, check=True)
    code = "from rule_solvers.warm_up import warm_up; warm_up(lambda: print('compiling'), {})"
    for parts, notice in (([], ""), (["sweep"], "compiling\n")):
        command = [sys.executable, "-c", code.format(parts)]
        assert subprocess.check_output(command, env=settings, text=True) == notice
