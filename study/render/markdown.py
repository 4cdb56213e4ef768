"""Tables as GitHub-flavoured Markdown, which has no spanning headers."""

import re

from study.render.grid import note_of, one_line, rows_of, strips_of
from study.render.model import Table

MARKUP = re.compile(r"[\\`*_\[\]<>|&~$]")


def to_markdown(table: Table) -> str:
    strips = strips_of(table)
    rows = [
        [_escaped(": ".join(filter(None, [each.spanner, each.header]))) for each in strips],
        ["--:" if strip.numeric else ":--" for strip in strips],
        *([_escaped(cell.text) for _, cell in row] for row in rows_of(strips)),
    ]
    parts = [
        f"**{_escaped(one_line(table.caption).strip())}**",
        "\n".join(f"| {' | '.join(row)} |" for row in rows),
    ]
    if table.notes:
        parts.append(f"*Note.* {_escaped(note_of(table))}")
    return "\n\n".join(parts) + "\n"


def _escaped(text: str) -> str:
    return MARKUP.sub(r"\\\g<0>", text)
