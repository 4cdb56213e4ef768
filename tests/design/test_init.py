import json
from pathlib import Path

import jsonschema
import pytest
from click.testing import CliRunner

import study
from study.cli import main
from study.design.document import Document
from study.design.loading import load_design

DESIGNS = sorted((Path(__file__).parents[2] / "designs").glob("*.yaml"))


def drafted(file):
    path = file.parent / "designs/draft.yaml"
    result = CliRunner().invoke(main, ["init", str(file), "--out", str(path)])
    assert result.exit_code == 0, result.output
    return path


def test_a_draft_for_a_spreadsheet_runs(shop):
    frame = shop.answers(["Q: 1", "11.10", "no"], 120).astype({"H1": object})
    frame.loc[frame.Item == "no", ["H1", "H2"]] //= 2
    frame.loc[:2, "H1"] = [99, "blank", None]
    frame.assign(Grade=8).to_excel(shop.folder / "Spring 2026.xlsx", index=False, startrow=1)
    path = drafted(shop.folder / "Spring 2026.xlsx")
    [corpus] = load_design(path).corpora.values()
    assert corpus.columns.model_dump(exclude_none=True) == shop.corpus()["columns"]
    assert {title: scale.max for title, scale in corpus.scales.items()} == {
        "Q: 1": 3,
        "11.10": 3,
        "no": 1,
    }
    assert corpus.unscorable == ["99", "blank"]
    run = study.run(path, shop.out, jobs=1)
    assert (run.warnings, run.results.prompt.nunique()) == ([], 3)
    assert CliRunner().invoke(main, ["init", "--out", str(path)]).exit_code == 2


def test_a_draft_for_two_unnamed_columns_with_half_points(shop):
    shop.save(
        shop.frame[["H1", "Answer"]].assign(H1=1 + shop.frame.H1 / 2).set_axis(["x", "y"], axis=1)
    )
    planned = study.plan(drafted(shop.folder / "responses.csv"))
    assert [str(prompt.scale) for prompt in planned.responses.prompts] == ["1 to 2.5 by 0.5"]


@pytest.mark.parametrize(
    ("file", "roles"),
    [
        ("asap_sas/train_rel_2.tsv", "Id EssaySet EssayText Score1 Score2"),
        ("powergrading/studentanswers_grades_698.tsv", "student Q# answer G1 G2"),
        ("ellipse/ELLIPSE_Final_github_test.csv.gz", "text_id_kaggle prompt full_text Overall"),
    ],
)
def test_drafts_for_real_files(shared, tmp_path, file, roles):
    CliRunner().invoke(
        main, ["init", str(shared / "data" / file), "--out", str(tmp_path / "d.yaml")]
    )
    [corpus] = study.plan(tmp_path / "d.yaml").design.corpora.values()
    assert list(corpus.columns.model_dump(exclude_none=True).values()) == roles.split()


def test_a_shipped_design_stands_alone(tmp_path):
    assert CliRunner().invoke(main, ["init", "--out", str(tmp_path / "d.yaml")]).exit_code == 0
    assert "growth" in load_design(tmp_path / "d.yaml").analysis


def test_the_schema_takes_every_shipped_design_and_refuses_a_typo():
    schema = json.loads(CliRunner().invoke(main, ["schema"]).output)
    validator = jsonschema.Draft202012Validator(schema)
    for path in DESIGNS:
        design = Document.of(path).data
        if isinstance(design["analysis"], str):
            design["analysis"] = Document.of(path.parent / design["analysis"]).data
        validator.validate(design)
    for block in ("sampling", "scorers", "analysis"):
        name = next(iter(design[block]))
        assert not validator.is_valid(design | {block: {name: design[block][name] | {"typo": 1}}})
