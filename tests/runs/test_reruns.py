"""A rerun keeps what has not changed, and nothing else."""

import pytest

from study.render import drawn_figures

CURVE = {"kind": "curve"}


@pytest.fixture
def drawn(monkeypatch):
    """The names of the figures that have been drawn."""
    names, to_images = [], drawn_figures.to_images

    def recorded(figure, *others):
        names.append(figure.name)
        return to_images(figure, *others)

    monkeypatch.setattr(drawn_figures, "to_images", recorded)
    return names


def test_with_nothing_new_the_report_is_kept_until_a_file_is_touched(shop):
    first, report = shop.run(report=True), shop.out / "report.html"
    written = report.stat().st_mtime_ns
    second = shop.run(report=True)
    assert report.stat().st_mtime_ns == written
    assert (second.findings, second.warnings) == (first.findings, first.warnings)
    assert second.results.equals(first.results)

    report.unlink()
    shop.run(report=True)
    assert report.is_file()
    shop.run(report=False)
    assert not report.exists()
    assert shop.run(report=True).findings == first.findings
    assert report.is_file()


def test_a_changed_test_score_is_seen_though_no_cell_is_trained(shop):
    first = shop.run(report=True)
    tested = shop.frame.Id.isin(first.predictions.id)
    shop.save(shop.frame.assign(H2=shop.frame.H2.where(~tested, shop.frame.H1)))
    second = shop.run(report=True)
    assert second.n_trained == 0
    assert not second.results.equals(first.results)


def test_only_figures_that_changed_are_drawn_again(shop, drawn):
    shop.run(report=True, analysis={"a": CURVE, "b": CURVE | {"of": "pearson"}})
    picture = (shop.out / "figures/a.png").read_bytes()
    changed = {"a": CURVE, "b": CURVE | {"of": "kappa"}}
    shop.run(report=True, analysis=changed)
    assert drawn == ["a", "b", "b"]
    assert (shop.out / "figures/a.png").read_bytes() == picture
    assert len(list((shop.out / ".study/figures").iterdir())) == 4

    shop.run(report=True, analysis=changed, seed=2)
    assert drawn[3:] == ["a", "b"]
