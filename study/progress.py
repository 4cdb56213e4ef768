"""A progress bar with the time left, shown only on a terminal."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager


@contextmanager
def progress_bar(description: str, total: int) -> Iterator[Callable[[int], None]]:
    if not sys.stderr.isatty():
        yield lambda count: None
        return
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import Progress

    # Tasks can take minutes each, so the pace is taken over the whole run.
    with Progress(console=Console(stderr=True), transient=True, speed_estimate_period=1e9) as bar:
        task = bar.add_task(escape(description), total=total)
        bar.advance(task, 0)
        yield lambda count: bar.advance(task, count)
