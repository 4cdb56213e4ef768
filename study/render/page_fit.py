"""Fits columns to a page: wraps headers, then text, then continues in a further panel."""

from dataclasses import dataclass, replace
from itertools import groupby

from study.render.grid import Strip, spans_of
from study.render.tex_text import width, wrap

# In ems. Tables this wide fit a 6.5-inch line in \small and in \scriptsize.
PAGE, CROWDED_PAGE = 50.0, 58.0
GAP = 1.0
# The room for a header, a text cell and the table, from the best layout to the last resort.
LAYOUTS = [
    *((7, text, PAGE) for text in (PAGE, 36)),
    *((4, text, PAGE) for text in (28, 22, 16, 12)),
    *((4, text, CROWDED_PAGE) for text in (16, 12, 9)),
]
LONGEST_HEADER_WORD = 9
MOST_FOR_STUB = 0.75


@dataclass(frozen=True)
class Fitted:
    strip: Strip
    header: list[str]
    width: float
    wraps: bool


Panel = list[Fitted]


def panels_of(strips: list[Strip]) -> list[Panel]:
    """The columns in as few panels as will fit. Each repeats the labels on the left."""
    for header_room, text_room, page in LAYOUTS:
        fitted = _under_spanners(
            [_fit(strip, header_room, text_room) for strip in strips], header_room
        )
        if panel_width(fitted) <= page:
            return [fitted]
    stub = fitted[:1]
    for column in fitted[1:]:
        if column.strip.numeric or panel_width([*stub, column]) > MOST_FOR_STUB * PAGE:
            break
        stub.append(column)
    panels = [list(stub)]
    for spanner, run in groupby(fitted[len(stub) :], lambda column: column.strip.spanner):
        columns = list(run)
        stay_together = spanner and panel_width(stub + columns) <= PAGE
        for part in [columns] if stay_together else [[column] for column in columns]:
            if panel_width(panels[-1] + part) > PAGE:
                panels.append(list(stub))
            panels[-1] += part
    return panels


def panel_width(panel: Panel) -> float:
    return sum(column.width + GAP for column in panel)


def panel_lines(panel: Panel) -> int:
    heights = [
        [len(wrap(cell.text, each.width)) if each.wraps else 1 for cell in each.strip.cells]
        for each in panel
    ]
    return max(len(each.header) for each in panel) + 2 + sum(map(max, zip(*heights, strict=True)))


def _fit(strip: Strip, header_room: float, text_room: float) -> Fitted:
    body = max(map(width, {cell.text + cell.padding for cell in strip.cells}), default=0)
    wraps = not strip.numeric and body > text_room
    body = text_room if wraps else body
    header = wrap(strip.header, max(body, header_room, _longest_word(strip.header)))
    if len(header) > 1 and len(header[-1]) == 1:  # A lone "r" or "%" belongs to the word before.
        header[-2:] = [" ".join(header[-2:])]
    return Fitted(strip, header, max(body, *map(width, header)), wraps)


def _under_spanners(panel: Panel, room: float) -> Panel:
    """Leave room for a spanner's words over narrow columns."""
    for spanner, span in spans_of([column.strip for column in panel]):
        wanted = max(_longest_word(spanner), min(width(spanner), room) + 0.01)
        lacking = wanted + GAP - panel_width(panel[span.start : span.stop])
        if lacking > 0:
            panel[span[-1]] = replace(panel[span[-1]], width=panel[span[-1]].width + lacking)
    return panel


def _longest_word(text: str) -> float:
    return min(max(map(width, text.split()), default=0) + 0.01, LONGEST_HEADER_WORD)
