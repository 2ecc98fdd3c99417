"""The site that `make docs` builds, opened from its folder."""

import re
from inspect import signature
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest
from playwright.sync_api import expect

import gridplay
from helpers import ROOT

SITE = ROOT / "build" / "site"
CUT_OFF = """() => [...document.querySelectorAll(".rst-content :is(table, td, img)")]
    .filter((each) => each.getBoundingClientRect().right > innerWidth
        || each.scrollWidth > each.clientWidth + 1
        || each.parentElement.scrollWidth > each.parentElement.clientWidth + 1)
    .map((each) => each.textContent.slice(0, 80))"""
ADDRESSES = (
    "() => [...document.querySelectorAll('a[href], img')].map((each) => each.href ?? each.src)"
)


def visit(page, name, suffix=""):
    page.goto((SITE / name).as_uri() + suffix)


@pytest.mark.parametrize(
    ("words", "title"),
    [("fumen", "Fumen"), ("train/KL clipped_share", "metrics|collapses"), ("sprt", "change helps")],
)
def test_the_search_finds_a_section_and_leads_to_it(page, words, title):
    visit(page, "how-to/train.html")
    if page.is_phone:
        page.click(".wy-nav-top i")
    page.fill("#rtd-search-form input", words)
    page.keyboard.press("Enter")
    link = page.locator("#mkdocs-search-results a", has_text=re.compile(title, re.IGNORECASE)).first
    link.click()
    expect(page.locator(":target")).to_contain_text(re.compile(title, re.IGNORECASE))


def test_a_search_that_finds_nothing_says_so(page):
    visit(page, "search.html", "?q=<b>zzyzx")
    expect(page.locator("#mkdocs-search-results")).to_have_text("No results found")


def test_every_table_is_whole_and_every_link_and_picture_is_there(page):
    pages, tables = sorted(set(SITE.rglob("*.html")) - {SITE / "404.html"}), 0
    for path in pages:
        visit(page, path)
        tables += page.locator(".rst-content table").count()
        assert page.evaluate(CUT_OFF) == [], path
        for address in map(urlsplit, page.evaluate(ADDRESSES)):
            assert address.scheme != "file" or Path(unquote(address.path)).is_file(), address
    assert tables > 100


def test_a_link_to_an_example_shows_its_code(page):
    visit(page, "tutorials/add-a-game.html")
    page.click(".rst-content a:text-is('Connect Four')")
    expect(page.locator(".rst-content pre")).to_contain_text("class ConnectFour")


def test_the_reference_describes_each_argument_of_train(page):
    visit(page, "reference/api.html", "#gridplay.train")
    entry = page.locator(".doc-function", has=page.locator("[id='gridplay.train']"))
    described = entry.locator("li:has(p) > b").all_inner_texts()
    assert [name.lstrip("*") for name in described] == [*signature(gridplay.train).parameters]
