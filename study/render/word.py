"""Tables as Word documents, ruled as journals rule them."""

from io import BytesIO
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

from study.render.grid import strips_of
from study.render.model import Table
from study.render.page_fit import GAP, panel_width, panels_of
from study.render.templating import render

LINE_POINTS = 468
TWIPS_PER_POINT = 20
PARTS = {
    "[Content_Types].xml": "word_types.xml",
    "_rels/.rels": "word_relationships.xml",
    "word/document.xml": "word_document.xml",
}


def to_word(table: Table) -> bytes:
    panels = panels_of(strips_of(table))
    points = min(10, int(LINE_POINTS / max(map(panel_width, panels))))
    values = {
        "table": table,
        "panels": panels,
        "points": points,
        "twips": lambda column: round((column.width + GAP) * points * TWIPS_PER_POINT),
        "blank": lambda padding: padding.translate(
            str.maketrans(".0123456789e−", "\N{PUNCTUATION SPACE}" + "\N{FIGURE SPACE}" * 12)
        ),
    }
    buffer = BytesIO()
    with ZipFile(buffer, "w") as package:
        for part, template in PARTS.items():
            # ZipInfo has a fixed date, so the same table gives the same bytes.
            package.writestr(ZipInfo(part), render(template, **values), ZIP_DEFLATED)
    return buffer.getvalue()
