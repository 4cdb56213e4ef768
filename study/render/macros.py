"""Headline numbers as LaTeX macros, so that a manuscript follows a rerun."""

from study.render import names
from study.render.model import Report
from study.render.numbers import spell
from study.render.tex_text import escape


def to_macros(report: Report) -> str:
    lines = [r"% \input this file in a manuscript's preamble."]
    if report.notice:
        lines.append(f"% {escape(report.notice)}")
    taken: set[str] = set()
    for section in report.sections:
        for name, value in section.numbers.items():
            macro = names.unused(names.macro(name), taken, "X")
            lines.append(rf"\newcommand{{\{macro}}}{{{escape(_spelled(value))}}}")
    return "\n".join(lines) + "\n"


def _spelled(value: float) -> str:
    if float(value).is_integer():
        return spell(value, "count")
    return spell(value, "significant", 2) if abs(value) < 0.01 else spell(value)
