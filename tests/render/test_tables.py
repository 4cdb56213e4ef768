from io import BytesIO

import numpy as np
import pandas as pd
import pytest

from study.render.html import to_html
from study.render.latex import to_latex
from study.render.markdown import to_markdown
from study.render.model import Column, Table
from study.render.numbers import spell
from study.render.spreadsheet import restore_text, write_csv
from study.render.text import to_text
from study.render.word import to_word

TABLE = Table(
    "effects",
    "Effects of <b>",
    pd.DataFrame(
        {
            "factor": ["set", "set", "set"],
            "level": ["A&B 5%", "x_1|y", "Other"],
            "estimate": [-0.0512, 12.3, np.nan],
            "df": [1152, 34.72, np.nan],
            "p": [0.00004, 0.0456, np.nan],
            "base": [False, False, True],
        }
    ),
    [
        Column("factor", "Factor", repeats=False),
        Column("level", "Level"),
        Column("estimate", "Estimate", "number", 2),
        Column("df", "df", "df", spanner="Test"),
        Column("p", "p", "p", spanner="Test"),
    ],
    ["By REML."],
    label="tab:effects",
    reference="base",
)


@pytest.mark.parametrize(
    ("arguments", "text"),
    [
        ((-0.0001,), "0.000"),
        ((-1234.5, "number", 1), "−1,234.5"),
        ((0.00099, "p"), "<.001"),
        ((0.001, "p"), ".001"),
        ((1, "p"), "1.000"),
        ((0.09996, "significant"), "0.100"),
        ((-1.234e-9, "significant"), "−1.23e−9"),
        ((346.99999, "df"), "347"),
        ((np.inf, "df"), "∞"),
    ],
)
def test_numbers(arguments, text):
    assert spell(*arguments) == text


def test_plain_text_aligns_decimal_points():
    lines = to_text(TABLE).splitlines()
    assert lines[3:8] == [
        "Factor  Level    Estimate       df      p",
        "─────────────────────────────────────────",
        "set     A&B 5%      −0.05  1,152    <.001",
        "        x_1|y       12.30     34.7   .046",
        "        Other   reference",
    ]


def test_latex():
    latex = to_latex(TABLE)
    assert r"set & A\&B 5\% & $-$0.05 & 1,152\phantom{.7} & \textless{}.001" in latex
    assert r"\cmidrule(lr){4-5}" in latex
    assert r"\label{tab:effects}" in latex


def test_html_and_markdown_keep_text_as_text():
    from markdown_it import MarkdownIt

    for html in (to_html(TABLE), MarkdownIt("js-default").render(to_markdown(TABLE))):
        assert "Effects of &lt;b&gt;" in html
        assert ">x_1|y</td>" in html
        assert ">&lt;.001</td>" in html


def test_word_opens_with_spanners_and_notes():
    import docx

    document = docx.Document(BytesIO(to_word(TABLE)))
    rows = [[cell.text.strip() for cell in row.cells] for row in document.tables[0].rows]
    assert rows[0][3:] == ["Test", "Test"]
    assert rows[2] == ["set", "A&B 5%", "−0.05", "1,152", "<.001"]
    assert [each.text for each in document.paragraphs] == ["Effects of <b>", "Note. By REML."]


def test_awkward_word_tables_open(awkward_folder):
    import docx

    table = docx.Document(awkward_folder / "tables" / "long.docx").tables[0]
    assert [cell.text for cell in table.columns[0].cells[1:4]] == ["A&B 5%", "x_1", "<b>"]


def test_csv_disarms_formulas_and_nothing_else(tmp_path):
    texts = ["=1+1", "'=1+1", " @SUM(A1)", "-2+3", "\t+a", "-1", "'tis", "007", "NA", "a\rb"]
    frame = pd.DataFrame({"=head": pd.Categorical(texts), "value": -1 / np.arange(1, 11)})
    write_csv(frame, tmp_path / "t.csv")
    read = pd.read_csv(tmp_path / "t.csv", keep_default_na=False)
    assert list(read["'=head"]) == [f"'{text}" for text in texts[:5]] + texts[5:]
    assert list(restore_text(read["'=head"])) == texts
    np.testing.assert_allclose(read.value, frame.value, rtol=1e-15)


def test_labels_of_a_crowded_table_become_headings_before_it_is_split():
    frame = pd.DataFrame(np.full((4, 11), -0.5), columns=list("abcdefghijk"))
    frame["prompt"] = np.repeat(["Photosynthesis & light", "Tides"], 2)
    columns = [Column("prompt", "Prompt", repeats=False)]
    latex = to_latex(
        Table("t", "T", frame, columns + [Column(c, c, "number") for c in "abcdefghijk"])
    )
    assert r"\multicolumn{11}{l}{\itshape Prompt: Photosynthesis \& light}" in latex
    assert latex.count(r"\toprule") == 1
