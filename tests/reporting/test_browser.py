"""Keyboard access, the phone layout and the dark theme of a page, in Chromium."""

import io
import shutil

import pandas as pd
import pytest
from matplotlib.image import imsave
from playwright.sync_api import sync_playwright

from entrospace.plotting.drawing import RenderedFigure
from entrospace.reporting.page import DataTable, Page, Section
from entrospace.reporting.render import render_html

CHROMIUM = shutil.which("chromium") or shutil.which("google-chrome")
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="needs chromium")


@pytest.fixture(scope="module")
def page():
    imsave(image := io.BytesIO(), [[0, 1], [1, 0]])
    figure = RenderedFigure("a", "Title", "Caption", image.getvalue(), 9.0, 1.0, {"a.csv": b"a"})
    phrases = pd.DataFrame({"Text": ["a phrase of several words " * 2], "Rows": [3]})
    numbers = pd.DataFrame({f"column_{j}": [0.5] for j in range(9)})
    blocks = [figure, DataTable(phrases), DataTable(numbers)]
    sections = [Section(f"s{i}", "Heading", [block]) for i, block in enumerate(blocks)]
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM)
        page = browser.new_page(viewport={"width": 390, "height": 500})
        page.set_content(render_html(Page("Title", sections)))
        yield page


def test_first_tab_stop_skips_to_main(page):
    page.keyboard.press("Tab")
    assert page.evaluate("document.activeElement.getAttribute('href')") == "#main"


def test_enlarged_figure_is_modal_and_scrolls_by_keyboard(page):
    page.get_by_role("button", name="Enlarge figure 1").press("Enter")
    page.keyboard.press("ArrowRight")
    page.wait_for_function("document.querySelector(':modal').scrollLeft > 0", timeout=10_000)
    for _ in range(4):
        page.keyboard.press("Tab")
        assert page.evaluate("document.activeElement.matches('body, :modal, :modal *')")
    page.get_by_role("button", name="Close").click()
    assert page.evaluate("document.activeElement.className") == "enlarge"


def test_phone_stacks_phrases_and_scrolls_numbers(page):
    for section, is_stacked in (("#s1", True), ("#s2", False)):
        first, second = (page.locator(f"{section} td").nth(j).bounding_box() for j in (0, 1))
        assert (second["y"] > first["y"]) == is_stacked
    assert page.evaluate("document.documentElement.scrollWidth") <= 390


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_colours_follow_preferred_scheme(page, scheme):
    page.emulate_media(color_scheme=scheme)
    text, background = (
        int(page.evaluate(f"getComputedStyle(document.body).{name}")[4:].split(",")[0])
        for name in ("color", "backgroundColor")
    )
    assert (text - background) * (1 if scheme == "dark" else -1) > 150
