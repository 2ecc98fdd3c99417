"""The manual's code samples and the examples run."""

import re
import runpy

import pytest

from helpers import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def samples(page):
    return re.findall(r"^```python\n(.*?)^```", page.read_text("utf-8"), re.MULTILINE | re.DOTALL)


@pytest.mark.parametrize(
    "page", [page for page in PAGES if samples(page)], ids=lambda page: page.name
)
def test_a_pages_samples_run_and_print(page, capsys):
    names = {"__name__": "sample"}
    for sample in samples(page):
        exec(sample, names)
    assert capsys.readouterr().out


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target in re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text("utf-8")):
        assert (page.parent / target).exists(), target


def run_example(name):
    return runpy.run_path(str(ROOT / "examples" / name), run_name="__main__")


def test_the_quick_start_learns():
    assert run_example("quick_start.py")["result"].mean > 200


def test_a_users_own_trainer_learns():
    assert run_example("own_trainer.py")["result"].mean > 200
