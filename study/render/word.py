"""Tables as Word documents, ruled as journals rule them."""

from io import BytesIO
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

from study.render.grid import strips_of
from study.render.model import Table
from study.render.page_fit import GAP, lay_out
from study.render.templating import render

LINE_POINTS = 468
TWIPS_PER_POINT = 20
# Spaces as wide as the characters that they stand for.
BLANKS = str.maketrans(".0123456789e−", "\N{PUNCTUATION SPACE}" + "\N{FIGURE SPACE}" * 12)
PARTS = {
    "[Content_Types].xml": "word_types.xml",
    "_rels/.rels": "word_relationships.xml",
    "word/document.xml": "word_document.xml",
}


def to_word(table: Table) -> bytes:
    layout = lay_out(strips_of(table))
    em = min(12, LINE_POINTS / layout.width)
    values = {
        "table": table,
        "layout": layout,
        "points": min(10, int(em)),  # Smaller than the room allows, in case Times is replaced.
        "twips": lambda column: round((column.width + GAP) * em * TWIPS_PER_POINT),
        "blank": lambda padding: padding.translate(BLANKS),
    }
    buffer = BytesIO()
    with ZipFile(buffer, "w") as package:
        for part, template in PARTS.items():
            # ZipInfo has a fixed date, so the same table gives the same bytes.
            package.writestr(ZipInfo(part), render(template, **values), ZIP_DEFLATED)
    return buffer.getvalue()
