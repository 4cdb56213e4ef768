"""Tables as aligned plain text, for terminals."""

from textwrap import wrap

from rich.cells import cell_len

from study.render.grid import note_of, one_line, spans_of, strips_of
from study.render.model import Table

GAP = "  "


def to_text(table: Table) -> str:
    strips = strips_of(table)
    columns = [
        [strip.header, *(cell.text + " " * len(cell.padding) for cell in strip.cells)]
        for strip in strips
    ]
    widths = [max(map(cell_len, column)) for column in columns]
    spanners = []
    for spanner, span in spans_of(strips):
        room = sum(widths[at] + len(GAP) for at in span) - len(GAP)
        spare = room - cell_len(spanner)
        widths[span[-1]] += max(0, -spare)
        fill = "─" if spanner else " "
        spanners.append(fill * (spare // 2) + spanner + fill * (spare - spare // 2))
    padded = [
        [_justified(text, width, strip.numeric) for text in column]
        for strip, column, width in zip(strips, columns, widths, strict=True)
    ]
    header, *body = (GAP.join(row) for row in zip(*padded, strict=True))
    rule = "─" * cell_len(header)
    heading = [GAP.join(spanners), header] if spanners else [header]
    notes = wrap(note_of(table), min(max(len(rule), 80), 100))
    lines = [one_line(table.caption), rule, *heading, rule, *body, rule, *notes]
    return "\n".join(line.rstrip() for line in lines)


def _justified(text: str, width: int, right: bool) -> str:
    spaces = " " * (width - cell_len(text))
    return spaces + text if right else text + spaces
