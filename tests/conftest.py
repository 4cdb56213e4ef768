import os
import shutil
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


@pytest.fixture(scope="session")
def shared():
    """The folder of corpora and reference results that may not be redistributed."""
    folder = ROOT.parent / "shared"
    if not folder.is_dir():
        pytest.skip("../shared, with the real corpora and reference results, is absent")
    return folder


@pytest.fixture(scope="session")
def program():
    """Finds an outside program, such as pdflatex, Rscript or chromium."""
    return lambda name: shutil.which(name) or pytest.skip(f"{name} is not installed")


@pytest.fixture(scope="session")
def parser():
    pytest.importorskip("spacy", reason="the nlp extra is not installed")
    pytest.importorskip("en_core_web_sm", reason="spaCy's English model is not installed")


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("STUDY_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


def refuse_skip_in_ci(report):
    if os.environ.get("CI") and report.skipped and "gpu" not in getattr(report, "keywords", ()):
        report.outcome = "failed"
        report.longrepr = f"CI has every optional resource, so nothing may skip: {report.longrepr}"
    return report


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return refuse_skip_in_ci((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return refuse_skip_in_ci((yield))
