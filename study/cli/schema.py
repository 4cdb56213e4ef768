"""`study schema`."""

import json

import click


@click.command("schema")
def command() -> None:
    """Print the JSON Schema of designs, for editors."""
    from study.design.schema import design_schema

    click.echo(json.dumps(design_schema(), indent=1))
