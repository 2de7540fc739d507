"""`priory compile`."""

from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor, as_completed
from multiprocessing import get_context

import click

from priory.cli.rehearsals import REHEARSALS, rehearse
from priory.runtime.settings import thread_count


@click.command()
@click.argument("subjects", nargs=-1, type=click.Choice(list(REHEARSALS), case_sensitive=False))
def compile(subjects: Sequence[str]) -> None:
    """Compile kernels now, so that a first large job need not wait. All subjects by default."""
    chosen = [subject for subject in REHEARSALS if subject in subjects or not subjects]
    # Numba compiles one function at a time in a process.
    with ProcessPoolExecutor(min(thread_count(), len(chosen)), get_context("spawn")) as pool:
        for done in as_completed([pool.submit(rehearse, subject) for subject in chosen]):
            print(f"Compiled {done.result()}.")
