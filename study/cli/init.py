"""`study init`."""

from pathlib import Path

import click

from study.cli.options import PATH


@click.command("init")
@click.argument("file", type=PATH, required=False)
@click.option(
    "--design",
    "name",
    default="sample_size",
    show_default=True,
    help="Which shipped design, when there is no FILE.",
)
@click.option("--out", type=PATH, help="The design file to write. [default: <name>.yaml]")
def command(file: Path | None, name: str, out: Path | None) -> None:
    """Draft a design for a file of responses, or write out a shipped one."""
    from study.errors import StudyError
    from study.files.atomic import replacing, writing

    out = out or Path(f"{file.name.partition('.')[0] if file else name}.yaml")
    if out.exists():
        raise StudyError("This file already exists.", "Choose another with --out.", out)
    if file:
        from study.design.drafting import draft_design

        text = draft_design(file, out.parent)
    else:
        from study.design.shipped import shipped_design

        text = shipped_design(name)
    with writing(out), replacing(out) as scratch:
        scratch.write_text(text, encoding="utf-8")
    first = "Confirm the lines marked CHECK, then" if file else "Next"
    click.echo(f"Written: {out}\n{first}: study run {out}")
