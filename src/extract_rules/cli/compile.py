"""`extract-rules compile`: build every solver now, so that no later command waits for one."""

import click

from extract_rules.cli.messages import tell


@click.command()
def command() -> None:
    """Compile all of the solvers into the cache, as for a container image or CI.

    The cache is in ~/.cache/extract-rules/kernels, or in NUMBA_CACHE_DIR. It suits this kind of
    processor: on another, the solvers are compiled again.
    """
    from extract_rules.jobs.compiling import compile_kernels

    compile_kernels()
    tell("The solvers are compiled.")
