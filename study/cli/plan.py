"""`study plan`."""

from pathlib import Path

import click

from study.cli.options import design_options, out_option


@click.command("plan")
@design_options
@out_option
def command(design: Path, data: Path | None, overrides: tuple[str, ...], out: Path | None) -> None:
    """Show a design's cells, exclusions and empty combinations."""
    from study.execution.planning import plan
    from study.render.model import Column, Table
    from study.render.numbers import counted
    from study.render.text import to_text

    planned = plan(design, out, data=data, set=overrides)
    summary, responses = planned.summary(), planned.responses
    click.echo(
        f"{planned.design.title}\n{'Simulated data. ' * planned.simulated}"
        f"{counted(len(responses.scores), 'response')} to "
        f"{counted(len(responses.prompts), 'prompt')}; "
        f"{counted(len(planned.cells), 'cell')}, "
        f"{summary.stored.sum():,} already stored in {planned.out}.\n"
    )
    columns = [Column(key, key.replace("_", " ").capitalize()) for key in summary.columns[:3]]
    columns += [
        Column(key, key.capitalize(), "count", spanner="Training size")
        for key in summary.columns[3:5]
    ]
    columns += [Column(key, key.capitalize(), "count") for key in summary.columns[5:]]
    click.echo(to_text(Table("cells", "Cells", summary, columns)))
    lists = {
        "Exclusions": [
            f"{e.where}: {e.reason} ({counted(e.count, e.unit[:-1])})" for e in planned.excluded
        ],
        "Empty factor combinations": planned.empty_combinations(),
    }
    for title, lines in lists.items():
        click.echo(f"\n{title}" + "".join(f"\n  {line}" for line in lines or ["none"]))
