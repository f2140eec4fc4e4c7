import runpy
import shutil

import pytest
from playwright.sync_api import sync_playwright

pytestmark = pytest.mark.xdist_group("quick")
CHROMIUM = shutil.which("chromium") or shutil.which("google-chrome")


def test_every_figure_comes_in_each_format_with_its_data(quick):
    names = {path.stem for path in quick.results.glob("figures/*")}
    assert {"notes_6_1", "grid_density", "grid_subspaces", "odd_matrix"} <= names
    for name in names:
        endings = {path.suffix for path in quick.results.glob(f"figures/{name}.*")}
        assert endings == {".png", ".pdf", ".svg", ".csv"}
    assert r"\toprule" in (quick.results / "tables/grid_summary.tex").read_text()


def test_each_finding_names_existing_figure(quick):
    names = set(quick.read_table("findings")["figure"])
    assert len(names) > 10
    assert names <= {path.stem for path in quick.results.glob("figures/*.png")}


def test_verdicts_are_not_settled_with_few_replicates(quick):
    # An adaptive run needs more than a few replicates.
    findings = quick.read_table("findings").query("sweep != 'limits'")
    assert len(findings) > 3
    assert set(findings["verdict"]) == {"not settled"}


@pytest.mark.skipif(not CHROMIUM, reason="needs chromium")
@pytest.mark.parametrize("width", [1280, 360])
def test_report_works_offline_in_browser(quick, tmp_path, width):
    alone = shutil.copy(quick.results / "report.html", tmp_path)
    problems = []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM)
        page = browser.new_page(viewport={"width": width, "height": 800}, offline=True)
        for event in ("console", "pageerror", "requestfailed"):
            page.on(event, lambda problem: problems.append(problem))
        page.goto(f"file://{alone}")
        widths = page.evaluate("[...document.images].map(image => image.naturalWidth)")
        assert len(widths) == len(list(quick.results.glob("figures/*.png")))
        assert all(widths)
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        links = page.evaluate("[...document.links].map(link => link.getAttribute('href'))")
        for link in {link for link in links if not link.startswith("data:")}:
            assert page.locator(link).count() == 1
        assert "<b>x</b>" in page.text_content("#section-odd")
        page.goto(f"file://{alone}#section-grid")
        with page.expect_download() as download:
            page.click("a[download='grid_density.csv']")
        assert (
            download.value.path().read_bytes()
            == quick.read_published_files()["figures/grid_density.csv"]
        )

        page.goto(f"file://{alone}#figure-notes_method")
        picture = page.locator("#figure-notes_method img")
        small = picture.bounding_box()["width"]
        page.get_by_role("button", name="Enlarge figure 1", exact=True).press("Enter")
        assert picture.bounding_box()["width"] > 1.4 * small
        page.keyboard.press("Escape")
        assert picture.bounding_box()["width"] == small

        # The key scrolls smoothly, and would carry on after the click.
        page.keyboard.press("End")
        page.wait_for_function("scrollY + innerHeight >= document.documentElement.scrollHeight - 2")
        contents = page.get_by_role("navigation")
        if not contents.is_visible():
            page.get_by_role("link", name="Contents").click()
        contents.get_by_role("link", name="Abstract").click()
        assert 0 <= page.locator("#abstract").bounding_box()["y"] < 100

        page.reload()
        page.emulate_media(media="print")
        assert page.evaluate("[...document.images].every(image => image.checkVisibility())")
    assert not problems


def test_verify_passes_on_the_published_run_and_names_what_changed(quick, tmp_path):
    results = shutil.copytree(quick.results, tmp_path / "results", ignore=lambda *_: ["work"])
    readme, summary = tmp_path / "README.md", tmp_path / "published"
    claim, evidence = quick.read_table("findings").loc[0, ["claim", "evidence"]]
    (tmp_path / "docs/figures").mkdir(parents=True)
    readme.write_text(
        f"![](docs/figures/notes_6_1.png)\n<!-- findings -->\nhead\nrule\n| {claim} | old | old |\n"
        "<!-- /findings -->\n"
    )
    script = runpy.run_path(str(quick.root / "scripts/published.py"))
    script["renew_summary"](results, summary, readme)
    assert f"| {claim} | not settled | {evidence}" in readme.read_text()
    assert (tmp_path / "docs/figures/notes_6_1.png").exists()
    assert not list(script["iter_differences"](results, summary))

    changed = quick.read_table("notes_summary")
    changed.loc[0, "mean"] += 0.01
    changed.to_csv(results / "tables/notes_summary.csv", index=False)
    altered, moved = script["iter_differences"](results, summary)
    assert "notes_summary.csv is not as the run wrote it" in altered
    assert "within_first at experiment=6.1" in moved
