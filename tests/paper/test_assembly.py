"""The report, written from made-up results whose right reading is known."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from entrospace.config.study import OUTLINE, list_studies
from entrospace.config.sweeps import Sweep
from entrospace.evaluation.claims import Claim, Finding
from entrospace.evaluation.results import Results
from entrospace.paper import assembly
from entrospace.paper.glossary import Glossary
from entrospace.paper.guide import build_guide
from entrospace.paper.outline import GuideEntry
from entrospace.paper.sweep import SweepReport
from entrospace.plotting.drawing import RenderedFigure
from entrospace.reporting.page import Card, Items, Note, Section, iter_blocks, parse_prose
from entrospace.reporting.render import render_html

METHODS_OF_NOTES_AND_PROJECT = {
    *("mce", "mce_threshold", "find_blocks", "find_clusters", "choose_k", "triples", "window_scan"),
    *("gigr", "table_gigr", "dips", "most_stable", "grid", "bayes"),
}
TASK = GuideEntry("Do it", "recovery.fitted", "cell_match")


def make_results(name="s", questions=None, **methods):
    """Each method has a mean score, a spread about it that is its own, and a time."""
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        {
            "sweep": name,
            "cell": "c",
            "replicate": r,
            "method": method,
            "classing": None,
            "seconds": seconds,
        }
        | {"cell_match": mean + spread * rng.normal()}
        for method, (mean, spread, seconds) in (methods or {"mce": (1, 0, 1)}).items()
        for r in range(20)
    )
    return Results(Sweep(name=name, questions=questions), table, table, [])


def make_report(name, findings, *, is_user_sweep=False, pictures=(), comparison=()):
    names = dict.fromkeys([*pictures, *(finding.figure for finding in findings.values())])
    figures = {n: RenderedFigure(n, "Title", "", b"", 5.0, 2.0, {}) for n in names}
    evidence = [n for n in names if n not in pictures]
    words = (name, "recovery", f"Title of {name}", "Question?", is_user_sweep, "Design.")
    return SweepReport(*words, [], list(comparison), figures, [], evidence, findings, {})


def build_page(*reports, sweeps=()):
    sweeps = sweeps or [
        make_results(r.name, None if r.is_user_sweep else ["subspaces"]) for r in reports
    ]
    tested = [
        assembly.TestedClaim(
            key, Claim(key.split(".")[1], "Carr", f"On {key}.", None), finding, item
        )
        for item in reports
        for key, finding in item.findings.items()
    ]
    settings = Section("settings", "Settings", [])
    return assembly.build_paper(
        OUTLINE.load(), reports, sweeps, tested, tables=[], settings=settings
    )


def test_outline_lists_existing_claims_at_most_once():
    outline = OUTLINE.load()
    known = [f"{n}.{c.key}" for n, study in list_studies().items() for c in study.claims.load()]
    placed = [key for chapter in outline.chapters for key in chapter.claims]
    assert len(placed) == len(set(placed))
    assert {*placed, *(item.claim for item in (*outline.main_results, *outline.tasks))} <= set(
        known
    )


@pytest.mark.parametrize(
    ("verdict", "expected"),
    [("holds", "MCE reveal the"), ("fails", "do not reliably"), ("not settled", "not settled")],
)
def test_abstract_headline_matches_verdict(verdict, expected):
    page = build_page(make_report("s", {"recovery.subspaces": Finding(verdict, "It is 12%.", "f")}))
    assert page.blocks[0].id == "abstract"
    (line,) = assembly.summarize_page(page).splitlines()
    assert expected in line
    assert line.endswith("It is 12%.")


def test_claims_are_grouped_by_figure_with_unique_anchors():
    figures = {"centre": "shared", "splitting": "other", "rotation": "shared", "new": "last"}
    findings = {f"recovery.{key}": Finding("holds", "So.", name) for key, name in figures.items()}
    page = build_page(make_report("s", findings, pictures=["s_routine"]))
    blocks = [
        block for block in iter_blocks(page.blocks) if isinstance(block, Card | RenderedFigure)
    ]
    assert [
        block.name if isinstance(block, RenderedFigure) else block.id[10:] for block in blocks
    ] == [*("centre", "rotation", "shared", "splitting", "other", "new", "last", "s_routine")]
    html = render_html(page)
    ids = re.findall(r' id="([^"]+)"', html)
    assert len(ids) == len(set(ids))
    assert set(re.findall(r'href="#([^"]+)"', html)) <= set(ids)


def test_user_sweep_comes_first_without_other_claims():
    mine = make_report("mine", {}, is_user_sweep=True, comparison=[Items(["a < b"], numbered=True)])
    page = build_page(mine)
    assert (page.title, assembly.summarize_page(page)) == ("Title of mine", "a < b\n")
    assert not re.search("Carr|VisuMap|laim", render_html(page).partition("<body>")[2])
    study = make_report("s", {"recovery.subspaces": Finding("holds", "So.", "f")})
    both = build_page(study, mine)
    assert [part.id for part in both.blocks[:2]] == ["sweep-mine", "abstract"]
    assert assembly.summarize_page(both).startswith("Title of mine. a < b\nBlocks of low MCE")


def test_guide_recommends_undominated_and_fast_methods():
    results = make_results(
        poor=(0.2, 0, 0.001),
        quick=(0.87, 0, 0.1),
        slow=(0.87, 0, 0.9),
        equal=(0.89, 0.1, 1),
        best=(0.9, 0, 1),
    )
    ((_, use, worse, _),) = build_guide([TASK], {TASK.claim: results}).frame.to_numpy()
    assert set(re.findall("<strong>(.*?)<", use)) == {"best", "equal", "quick"}
    assert re.search(r"0.87 \(\S+ to \S+\), 10 times as fast", use)
    assert re.fullmatch(r"slow 0.87 \(.*\); poor 0.20 \(.*\)", worse)
    assert build_guide([TASK], {TASK.claim: make_results()}) is None


def test_glossary_defines_term_at_first_occurrence():
    definitions = ["*Spread* is width.", "A *block* is a set.", "*F1* is a score."]
    terms = Glossary()
    terms.record_definitions([parse_prose("A *block* is dark.")])
    assert terms.define_new_terms(["Blocks are widespread."], definitions) == []
    assert terms.define_new_terms(["At spread 4"], definitions) == [
        Note("<dfn>Spread</dfn> is width.")
    ]
    assert terms.define_new_terms(["At spread 2"], definitions) == []


def test_guide_follows_abstract_for_several_methods():
    finding = Finding("holds", "So.", "f")
    item = make_report("s", {"recovery.fitted": finding})
    tested = [
        assembly.TestedClaim("recovery.fitted", Claim("fitted", "Carr", "So.", None), finding, item)
    ]
    sweeps = [make_results("s", ["fitted"], best=(0.9, 0, 1), poor=(0.2, 0, 1))]
    settings = Section("settings", "Settings", [])
    page = assembly.build_paper(
        OUTLINE.load(), [item], sweeps, tested, tables=[], settings=settings
    )
    assert [part.id for part in page.blocks[:2]] == ["abstract", "guide"]
    assert "poor 0.20" in render_html(page)


def test_figure_links_reach_their_figure_and_have_a_backlink():
    findings = {f"recovery.{key}": Finding("holds", "So.", "f") for key in ("subspaces", "fitted")}
    findings |= {f"recovery.{key}": Finding("holds", "So.", "g") for key in ("centre", "splitting")}
    report = make_report("s", findings, pictures=["s_match"])
    report.figures["s_match"] = replace(report.figures["s_match"], scores=["cell_match"])
    results = make_results("s", ["fitted"], best=(0.9, 0, 1), poor=(0.2, 0, 1))
    html = render_html(build_page(report, sweeps=[results]))
    figures = dict(re.findall(r'<figure id="(figure-\w+)"(.*?)</figure>', html, re.S))
    citations = set()
    for link in re.finditer(r'href="#([\w-]+)">Figure&nbsp;(\d+)<', html):
        source = re.findall(r'<(?:article|section)[^>]* id="([\w-]+)"', html[: link.start()])[-1]
        assert f"<b>Figure {link[2]}." in figures[link[1]]
        assert f'href="#{source}"' in figures[link[1]]
        citations.add((source, link[1]))
    expected = {("abstract", "figure-f"), ("guide", "figure-s_match")}
    assert citations >= expected | {("finding-s-centre", "figure-g")}


def test_card_states_criterion_before_result():
    finding = Finding("holds", "It is 0.9.", "f", "Above 0.8. On A.", criterion="Above 0.8.")
    page = build_page(make_report("s", {"recovery.subspaces": finding}))
    (card,) = (block for block in iter_blocks(page.blocks) if isinstance(block, Card))
    texts = [text.striptags() for text in card.blocks[:2]]
    assert texts == ["Criterion. Above 0.8.", "Result. It is 0.9."]
    assert [part.id for part in page.blocks[-3:]] == ["limitations", "references", "appendix"]


def test_every_baseline_has_a_reference():
    outline = OUTLINE.load()
    methods = {name for study in list_studies().values() for name in study.methods}
    assert methods - outline.baselines.keys() <= METHODS_OF_NOTES_AND_PROJECT
    for text in outline.baselines.values():
        assert set() < set(re.findall(r"\(#([\w-]+)\)", text)) <= outline.references.keys()
