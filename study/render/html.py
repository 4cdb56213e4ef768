"""Tables in HTML."""

from study.render.grid import strips_of
from study.render.model import Table
from study.render.templating import render


def to_html(table: Table, number: int | None = None) -> str:
    """A `<figure>` to place in a page."""
    return render("table.html", table=table, strips=strips_of(table), number=number)


def to_html_page(table: Table) -> str:
    return render("table_page.html", title=table.caption, content=to_html(table))
