"""Fits columns to a page: by wrapping, by moving labels into headings, or in several panels."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import groupby

from study.render.grid import Strip, headings_of, spans_of
from study.render.tex_text import width, wrap

# In ems. Tables this wide fit a 6.5-inch line in \small and in \scriptsize.
PAGE, CROWDED_PAGE = 50.0, 58.0
GAP = 1.0
# For each width of table, the room for a header and a text cell, from the loosest to the tightest.
ROOMS: dict[float, list[tuple[float, float]]] = {
    PAGE: [(7, PAGE), (7, 36), (4, 28), (4, 22), (4, 16)],
    CROWDED_PAGE: [(4, 16), (4, 12), (4, 9)],
}
LONGEST_HEADER_WORD = 9
MOST_FOR_STUB = 0.75


@dataclass(frozen=True)
class Fitted:
    strip: Strip
    header: list[str]
    width: float
    wraps: bool


Panel = list[Fitted]


@dataclass(frozen=True)
class Layout:
    panels: list[Panel]
    headings: dict[int, str]  # By the row that each stands above.

    @property
    def width(self) -> float:
        return max(map(panel_width, self.panels))

    @property
    def lines(self) -> int:
        return sum(_lines(panel) + 2 * len(self.headings) for panel in self.panels)


def lay_out(strips: list[Strip]) -> Layout:
    for page, rooms in ROOMS.items():
        for kept, headings in _with_fewer_labels(strips):
            for header_room, text_room in rooms:
                fitted = [_fit(strip, header_room, text_room) for strip in kept]
                layout = Layout([_under_spanners(fitted, header_room)], headings)
                if layout.width <= page:
                    return layout
    return Layout(_split(layout.panels[0]), layout.headings)


def _with_fewer_labels(strips: list[Strip]) -> Iterator[tuple[list[Strip], dict[int, str]]]:
    """Every column, then one fewer each time that a label on the left can become a heading."""
    yield strips, {}
    for count, strip in enumerate(strips[:-1], 1):
        if not strip.groups_rows:
            return
        headings = headings_of(strips[:count])
        if 2 * len(headings) <= len(strip.cells):
            yield strips[count:], headings


def _split(fitted: Panel) -> list[Panel]:
    """The columns in as few panels as will fit. Each repeats the labels on the left."""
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


def _lines(panel: Panel) -> int:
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
