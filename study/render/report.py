"""Writes a whole report: every table and figure in every format, then the three documents."""

from base64 import b64encode
from collections.abc import Mapping
from dataclasses import replace
from itertools import count
from os import PathLike
from pathlib import Path, PurePosixPath
from typing import Any

import pandas as pd

from study.files.atomic import replacing
from study.files.outputs import Origin, outputs
from study.render import names
from study.render.drawn_figures import DrawnFigures
from study.render.fonts import FontChoice, fonts_for
from study.render.html import to_html, to_html_page
from study.render.latex import label_of, to_latex
from study.render.macros import to_macros
from study.render.markdown import to_markdown
from study.render.model import Figure, Report, Section, Table
from study.render.spreadsheet import write_csv
from study.render.templating import render
from study.render.tex_text import escape_prose
from study.render.word import picture_size, report_to_word, table_markup, to_word

# A longer table is cut to its head: in the PDF and the Word report, in its own files, and in HTML.
MOST_ROWS_IN_A_DOCUMENT, MOST_ROWS_IN_A_FILE, MOST_ROWS_IN_A_PAGE = 100, 500, 2000
HEAD_ROWS = 15
NOTE_MARK = "% Note: "
USE_LUALATEX = (
    "Some labels are in a script that pdflatex cannot print. For the PDF, run lualatex report.tex."
)


def publish_report(
    report: Report, folder: str | PathLike[str], origin: Origin, **frames: pd.DataFrame
) -> list[Path]:
    """Put the report in the user's folder, with a CSV file for each frame, and list the files."""
    with outputs(Path(folder), origin) as written:
        write_report(report, written.staging, written.drawn_figures)
        for name, frame in frames.items():
            write_csv(frame, written.staging / f"{name}.csv")
    return written.paths


def write_report(report: Report, folder: Path, drawn_figures: Path | None = None) -> None:
    """Figures are kept in `drawn_figures`, for the next report to reuse."""
    drawn = DrawnFigures(drawn_figures)
    writer, whole = _Writer(folder, report.notice, drawn), Section.joined(report.sections)
    sections = [
        {"title": section.title, "blocks": [writer.block(block) for block in section.blocks]}
        for section in report.sections
        if section.blocks
    ]
    drawn.forget_the_rest()
    for section in report.sections:
        for path, text in section.files.items():
            writer.write(_inside_folder(path), text)
    given = {key: value for key, value in report.provenance.items() if value not in ({}, [], None)}
    provenance = {_words(key): _prose(value) for key, value in given.items()}
    values: dict[str, Any] = {
        "title": report.title,
        "notice": report.notice,
        "findings": whole.findings,
        "sections": sections,
        "provenance": provenance,
    }
    writer.write("numbers.tex", to_macros(report))
    prose = [report.title, report.notice, *whole.warnings, *whole.findings, _prose(given)]
    prose += [section.title for section in report.sections]
    characters = writer.characters | _beyond_pdflatex(escape_prose(" ".join(prose)))
    choice = fonts_for(characters)
    lacking = FontChoice([], sorted({*choice.lacking, *writer.lacking})).warnings
    values["warnings"] = [*whole.warnings, *lacking]
    notes = [USE_LUALATEX, *lacking] if characters else lacking
    if characters:
        values["provenance"] = {**provenance, "Typesetting": USE_LUALATEX}
    latex = {"other_scripts": bool(characters), "fonts": choice.fonts, "typesetting": notes}
    source = render("report.tex", tex=escape_prose, note_mark=NOTE_MARK, **latex, **values)
    writer.write("report.tex", source)
    writer.write("report.html", render("report.html", **values))
    writer.write("report.docx", report_to_word(values, writer.pictures))


def typesetting_notes(folder: Path) -> list[str]:
    """What whoever compiles the report in `folder` has to know."""
    lines = (folder / "report.tex").read_text(encoding="utf-8").splitlines()
    return [line.removeprefix(NOTE_MARK) for line in lines if line.startswith(NOTE_MARK)]


class _Writer:
    """Writes each block's own files, and returns what the documents need to show it."""

    def __init__(self, folder: Path, notice: str, drawn: DrawnFigures) -> None:
        self.folder, self.notice, self.drawn = folder, notice, drawn
        self.table_numbers, self.figure_numbers = count(1), count(1)
        self.paths: set[str] = set()
        self.labels: set[str] = set()
        self.pictures: dict[int, bytes] = {}
        self.characters: set[str] = set()  # That pdflatex has no font for.
        self.lacking: set[str] = set()  # That no font could draw in a figure.

    def block(self, block: str | Table | Figure) -> dict[str, Any]:
        text = block if isinstance(block, str) else block.caption
        self.characters |= _beyond_pdflatex(escape_prose(text))
        if isinstance(block, str):
            return {"kind": "paragraph", "text": block}
        block = replace(block, label=names.unused(label_of(block), self.labels))
        return self.table(block) if isinstance(block, Table) else self.figure(block)

    def table(self, table: Table) -> dict[str, Any]:
        if self.notice:
            table = replace(table, notes=[*table.notes, self.notice])
        path = names.unused(f"tables/{names.file_stem(table.name)}", self.paths)
        write_csv(table.frame, self.folder / f"{path}.csv")
        filed = _cut(table, MOST_ROWS_IN_A_FILE, HEAD_ROWS, path)
        latex, word = to_latex(filed), table_markup(filed)
        self.write(f"{path}.tex", latex)
        self.write(f"{path}.html", to_html_page(filed))
        self.write(f"{path}.md", to_markdown(filed))
        self.write(f"{path}.docx", to_word(filed, word))
        printed = _cut(table, MOST_ROWS_IN_A_DOCUMENT, HEAD_ROWS, path)
        if printed is not table:
            latex, word = to_latex(printed), table_markup(printed)
        self.characters |= _beyond_pdflatex(latex)
        number = next(self.table_numbers)
        return {
            "kind": "table",
            "path": path,
            "number": number,
            "caption": table.caption,
            "is_cut": printed is not table,
            "latex": latex,
            "word": word,
            "html": to_html(_cut(table, MOST_ROWS_IN_A_PAGE, MOST_ROWS_IN_A_PAGE, path), number),
        }

    def figure(self, figure: Figure) -> dict[str, Any]:
        path = names.unused(f"figures/{names.file_stem(figure.name)}", self.paths)
        images = self.drawn.images(figure, self.notice, self.lacking)
        for suffix, content in images.items():
            self.write(f"{path}.{suffix}", content)
        png = b64encode(images["png"]).decode()
        number = next(self.figure_numbers)
        self.pictures[number] = images["png"]
        shown = {"png": png, "word_size": picture_size(images["png"], figure.size[0])}
        return {"kind": "figure", "path": path, "figure": figure, "number": number, **shown}

    def write(self, path: str, content: str | bytes) -> None:
        with replacing(self.folder / path) as scratch:
            scratch.write_bytes(content.encode() if isinstance(content, str) else content)


def _cut(table: Table, most: int, shown: int, path: str) -> Table:
    if (rows := len(table.frame)) <= most:
        return table
    note = f"These are the first {shown:,} of {rows:,} rows. All are in {path}.csv."
    return replace(table, frame=table.frame.head(shown), notes=[note, *table.notes])


def _beyond_pdflatex(latex: str) -> set[str]:
    return {character for character in set(latex) if not character.isascii()}


def _inside_folder(path: str) -> str:
    given = PurePosixPath(path)
    return "/".join(map(names.file_stem, [*given.parent.parts, given.stem])) + given.suffix


def _words(key: str) -> str:
    return key[:1].upper() + key[1:].replace("_", " ")


def _prose(value: Any, nested: bool = False) -> str:
    if isinstance(value, Mapping):
        text = "; ".join(f"{key}: {_prose(each, True)}" for key, each in value.items())
    elif isinstance(value, list | tuple):
        text = ", ".join(_prose(each, True) for each in value)
    else:
        return str(value)
    return f"({text})" if nested and text else text or "none"
