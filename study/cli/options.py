"""Options that the commands on a design share."""

from collections.abc import Callable
from pathlib import Path

import click

PATH = click.Path(path_type=Path)


def design_options(command: Callable) -> Callable:
    decorators = [
        click.argument("design", type=PATH),
        click.option(
            "--data",
            type=PATH,
            help="Where relative corpus paths start. [default: the design's folder]",
        ),
        click.option(
            "--set",
            "overrides",
            multiple=True,
            metavar="KEY=VALUE",
            help="Override a key, as in --set seed=2.",
        ),
    ]
    for decorator in reversed(decorators):
        command = decorator(command)
    return command


out_option = click.option(
    "--out", type=PATH, help="The run's folder. [default: reports/<design name>]"
)
