"""The templates of every format. HTML and XML are escaped without being asked."""

from functools import cache
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined, select_autoescape

from study.render import grid

# LaTeX has its own uses for braces and per cent signs.
LATEX_MARKS: dict[str, Any] = {
    "block_start_string": "<%",
    "block_end_string": "%>",
    "variable_start_string": "<<",
    "variable_end_string": ">>",
    "comment_start_string": "<#",
    "comment_end_string": "#>",
}


def render(template: str, **values: Any) -> str:
    return _environment(template.endswith(".tex")).get_template(template).render(**values)


@cache
def _environment(for_latex: bool) -> Environment:
    environment = Environment(
        **(LATEX_MARKS if for_latex else {}),
        loader=PackageLoader("study.render"),
        autoescape=select_autoescape(),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters["one_line"] = grid.one_line
    environment.globals.update(rows_of=grid.rows_of, spans_of=grid.spans_of, note_of=grid.note_of)
    return environment
