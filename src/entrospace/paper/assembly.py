"""Assembly of the study's report: abstract, chapters and appendix."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from entrospace.display_names import format_label
from entrospace.evaluation.claims import MIN_REPLICATES, Claim, Finding, Verdict
from entrospace.evaluation.results import Results
from entrospace.evaluation.superiority import RULE_TEXT
from entrospace.formatting import format_count, format_list
from entrospace.paper.backlinks import add_backlinks
from entrospace.paper.glossary import Glossary, iter_texts
from entrospace.paper.guide import SCORE, USE, WORSE, build_guide
from entrospace.paper.outline import Chapter, Outline
from entrospace.paper.sweep import SweepReport
from entrospace.reporting import page
from entrospace.reporting.page import Block, Collapsible, Section, join_markup, parse_prose

_MAX_MAIN_RESULTS = 6
# The tone of each verdict's badge, and its singular and plural predicates.
_VERDICTS: dict[Verdict, tuple[page.Tone, str, str]] = {
    "holds": ("good", "holds", "hold"),
    "fails": ("bad", "fails", "fail"),
    "depends": ("mixed", "depends on the conditions", "depend on the conditions"),
    "not settled": ("plain", "is not settled", "are not settled"),
}
_BADGES = {verdict: page.make_badge(verdict, tone) for verdict, (tone, *_) in _VERDICTS.items()}
_SOURCES = {"Carr": "Carr's", "VisuMap": "VisuMap's", "entrospace": "This study's"}
_LEGEND = join_markup(
    parse_prose("""Each claim has a criterion, a bound on one score that is fixed in the code before
    the run. It is tested on *replicates*: independent datasets with the same settings, shared by
    all methods. Bars in figures and ranges in parentheses are 95% confidence intervals over
    replicates: [Wilson's](#wilson) for a score between 0 and 1, otherwise Student's. A claim"""),
    *(_BADGES["holds"], "if the whole interval meets the criterion in every condition,"),
    *(_BADGES["fails"], "if it misses in some condition and meets it in none, and"),
    *(_BADGES["depends"], "if it meets it in some and misses in others. Otherwise it is"),
    join_markup(_BADGES["not settled"], "."),
    parse_prose(RULE_TEXT.replace("Holm's", "[Holm's](#holm)")),
    separator=" ",
)


class TestedClaim(NamedTuple):
    """Claim, keyed as "STUDY.KEY", with the finding of one sweep."""

    key: str
    claim: Claim
    finding: Finding
    report: SweepReport

    @property
    def id(self) -> str:
        return f"finding-{self.report.name}-{self.key.partition('.')[2]}"

    @property
    def badge(self) -> str:
        return _BADGES[self.finding.verdict]

    @property
    def source(self) -> str:
        return f"{_SOURCES[self.claim.source]} claim"

    @property
    def criterion(self) -> str:
        """The finding's criterion or, if a tested claim states none apart, all its conditions."""
        return self.finding.criterion or self.finding.conditions * bool(self.finding.figure_name)

    @property
    def figure_link(self) -> str:
        name = self.finding.figure_name
        return _cite_figure(name) if name in self.report.figures else ""

    def cite_score(self, score: str) -> str:
        """Link to a figure of `score`, preferably the finding's, or else to the sweep."""
        figures = self.report.figures
        for name in sorted(figures, key=lambda name: name != self.finding.figure_name):
            if score in figures[name].scores:
                return _cite_figure(name)
        return join_markup("(", page.make_link("sweep", f"#section-{self.report.name}"), ")")


type Tests = Sequence[TestedClaim]


def build_paper(
    outline: Outline,
    reports: Sequence[SweepReport],
    sweeps: Sequence[Results],
    tests: Tests,
    *,
    tables: Sequence[Section],
    settings: Section,
) -> page.Page:
    """Build the page: user sweeps first, then the chapters if any sweep has `questions`."""
    with_questions = {results.name for results in sweeps if results.sweep.questions}
    user_reports = [report for report in reports if report.is_user_sweep or not with_questions]
    incidental = {report.name for report in user_reports} - with_questions
    requested = [test for test in tests if test.report.name not in incidental]
    builder = _SectionBuilder(outline, reports)
    sections = [
        builder.build_user_sweep(r, [t for t in tests if t.report is r and r.name in incidental])
        for r in user_reports
    ]
    parts: list[Block] = [*sections, *tables]
    title = f"Results of {format_list([results.name for results in sweeps])}" if sweeps else "Scans"
    if requested:
        title, parts = outline.title, [*sections, *builder.build_study(requested, sweeps)]
        scans = [Collapsible(table.heading, table.blocks, table.id) for table in tables]
        parts += [Section("scans", "What a scan says of a table", scans)] if scans else []
    elif len(parts) == 1:
        # The page takes the heading of its only section.
        (only,) = (*sections, *tables)
        title, parts = only.heading, list(only.blocks)
    appendix = [_build_verdict_section(requested)] if requested else []
    if others := [report for report in reports if report not in user_reports]:
        appendix.append(builder.build_sweep_appendix(others))
    if requested:
        texts = _select_by_study(outline.limitations, requested)
        parts.append(Section("limitations", "Limitations", [page.Items(texts)]))
    appendix += _build_baseline_sections(outline, sweeps)
    parts += _build_reference_sections(outline, [*parts, *appendix])
    parts.append(Section("appendix", "Appendix", [*appendix, settings]))
    datasets = sum(r.table["cell"].nunique() * r.sweep.replicates for r in sweeps)
    subtitle = f" Every number is computed from this run of {format_count(datasets, 'dataset')}."
    return page.Page(
        title, add_backlinks(parts), "A report by entrospace." + subtitle * bool(sweeps)
    )


class _SectionBuilder:
    """Section builder, called in page order so that each figure and definition occurs once."""

    def __init__(self, outline: Outline, reports: Sequence[SweepReport]) -> None:
        self._outline, self._reports, self._glossary = outline, reports, Glossary()
        self._unplaced = {name: figure for r in reports for name, figure in r.figures.items()}

    def build_user_sweep(self, report: SweepReport, tests: Tests) -> Section:
        ranking = self._define_terms(report, report.comparison)
        ranking += self._pop_figures(report, report.comparison_figures[:1])
        excluded = {*report.comparison_figures, *report.evidence_figures}
        scores = [*[report.question] * (not ranking), *self._define_terms(report, [report.design])]
        scores += self._pop_figures(report, [n for n in report.figures if n not in excluded])
        details = self._pop_figures(report, report.comparison_figures)
        cards = [_LEGEND, *self._build_cards(tests, {})] if tests else []
        if cards and report.is_user_sweep:
            summary = f"{format_count(len(tests), 'claim')} that this sweep tests"
            cards = [Collapsible(summary, cards)]
        parts = [
            Section(f"ranking-{report.name}", "Main results", ranking),
            Section(f"section-{report.name}", "The data and the scores", scores),
            Section(f"details-{report.name}", "Differences, settings and costs", details),
            Section(f"claims-{report.name}", "Claims tested", cards),
        ]
        return Section(f"sweep-{report.name}", report.title, [p for p in parts if p.blocks])

    def build_study(self, tests: Tests, sweeps: Sequence[Results]) -> list[Section]:
        by_name = {results.name: results for results in sweeps}
        first = {test.key: by_name[test.report.name] for test in reversed(tests)}
        sections = [self._build_abstract(tests, min(r.sweep.replicates for r in first.values()))]
        answered = {test.key: test for test in reversed(tests) if test.finding.figure_name}
        first = {key: by_name[test.report.name] for key, test in answered.items()}
        tasks = self._outline.tasks
        if table := build_guide(tasks, first, lambda t: answered[t.claim].cite_score(t.score)):
            # The chapters define the terms again, beside their figures.
            glossary, terms = Glossary(), [text for r in self._reports for text in r.terms]
            blocks = glossary.define_new_terms([*table.frame[USE], *table.frame[SCORE]], terms)
            if others := glossary.define_new_terms(list(table.frame[WORSE]), terms):
                blocks.append(Collapsible("What the other methods are", others))
            sections.append(Section("guide", "When to use which method", [table, *blocks]))
        return sections + self._build_chapters(tests)

    def _build_abstract(self, tests: Tests, replicates: int) -> Section:
        outline = self._outline
        topics = _select_by_study(outline.topics, tests)
        first = {test.key: test for test in reversed(tests) if test.finding.figure_name}
        chosen = [(first[m.claim], m.headlines) for m in outline.main_results if m.claim in first]
        main = (chosen or [(test, {}) for test in tests])[:_MAX_MAIN_RESULTS]
        counts = Counter(test.finding.verdict for test in tests)
        tally = [f"{n} {forms[n > 1]}" for v, (_, *forms) in _VERDICTS.items() if (n := counts[v])]
        added = sum(test.claim.source == "entrospace" for test in tests)
        sources = f", {len(tests) - added} from the notes and {added} of our own"
        blocks: list[Block] = [
            join_markup(*topics, parse_prose(outline.approach), separator=" "),
            page.Items([_format_main_result(*item) for item in main], numbered=True),
            join_markup(
                "In all, ",
                page.make_link(format_count(len(tests), "claim"), "#verdicts"),
                f" were tested{sources * (0 < added < len(tests))}: {format_list(tally)}.",
                f" A verdict needs {MIN_REPLICATES} replicates or more, and this run has as few "
                f"as {replicates}." * (replicates < MIN_REPLICATES),
            ),
            *self._pop_picture(outline.picture, tests),
        ]
        self._glossary.record_definitions(blocks)
        return Section("abstract", "Abstract", blocks)

    def _build_chapters(self, tests: Tests) -> list[Section]:
        """Build the outline's chapters that have findings, and one per study for other claims."""
        chapters = list(self._outline.chapters)
        placed = {key for chapter in chapters for key in chapter.claims}
        for study, question in {t.report.study: t.report.question for t in tests}.items():
            keys = dict.fromkeys(test.key for test in tests if test.report.study == study)
            unplaced = [key for key in keys if key not in placed]
            chapters.append(Chapter(f"more-{study}", question, (), unplaced))
        sections: list[Section] = []
        for chapter in chapters:
            if members := [test for key in chapter.claims for test in tests if test.key == key]:
                blocks: list[Block] = list(map(parse_prose, chapter.introduction))
                self._glossary.record_definitions(blocks)
                blocks += [_LEGEND] * (not sections) + self._build_cards(members, chapter.pictures)
                heading = f"{len(sections) + 1}. {chapter.question}"
                sections.append(Section(chapter.id, heading, blocks))
        return sections

    def build_sweep_appendix(self, reports: Sequence[SweepReport]) -> Section:
        """Build the design of each sweep, with the figures that no claim has used."""
        blocks: list[Block] = [
            parse_prose("""A *sweep* runs the methods on every combination of some settings. Its
            scores are in `tables/SWEEP_summary.csv` beside this page, and every figure in
            `figures/`.""")
        ]
        for report in reports:
            inner = self._define_terms(report, [report.design, *report.comparison])
            inner += self._pop_figures(report, report.figures)
            suffix = f" ({report.name})" * (f"sweep {report.name}" not in report.title)
            blocks.append(Collapsible(report.title + suffix, inner, f"section-{report.name}"))
        return Section("sweeps", "Sweeps and further figures", blocks)

    def _build_cards(self, tests: Tests, pictures: Mapping[str, str]) -> list[Block]:
        """Group the claims by figure, and put the figure in the last card of its group."""
        blocks: list[Block] = []
        for name in dict.fromkeys(test.finding.figure_name for test in tests):
            for test in (group := [t for t in tests if t.finding.figure_name == name]):
                blocks += self._pop_picture(pictures.get(test.key, ""), [test])
                blocks.append(self._build_card(test, test is group[-1]))
        return blocks

    def _build_card(self, test: TestedClaim, is_last: bool) -> page.Card:
        _, claim, finding, report = test
        figure = self._unplaced.pop(finding.figure_name, None) if is_last else None
        figures, link = ([figure], "") if figure else ([], test.figure_link)
        evidence = join_markup(finding.evidence, finding.aside, link, separator=" ")
        sweep = page.make_link(f"the sweep {report.name}", f"#section-{report.name}")
        conditions = finding.conditions.removeprefix(test.criterion)
        note = page.Note(join_markup(conditions, " The data are those of ", sweep, "."))
        tables = [] if finding.table is None else [page.DataTable(finding.table)]
        lead: list[Block] = [evidence]
        if test.criterion:
            lead = [
                join_markup(page.make_bold("Criterion. "), test.criterion),
                join_markup(page.make_bold("Result. "), evidence),
            ]
        if finding.estimate and not re.search(r"\(\S+ to \S+\)", finding.evidence):
            lead.append(page.Note(finding.estimate))
        terms = self._glossary.define_new_terms([claim.statement, *lead, *figures], report.terms)
        blocks = [*lead, *terms, *figures, Collapsible("How it was tested", [note, *tables])]
        tone = _VERDICTS[finding.verdict][0]
        return page.Card(claim.statement, blocks, finding.verdict, tone, test.id, test.source)

    def _pop_picture(self, picture: str, tests: Tests) -> list[Block]:
        """Pop the figure "STUDY.NAME" from the first sweep in `tests` that has it."""
        study, _, name = picture.partition(".")
        for report in (test.report for test in tests if test.report.study == study):
            if blocks := self._pop_figures(report, [f"{report.name}_{name}"]):
                return blocks
        return []

    def _pop_figures(self, report: SweepReport, names: Iterable[str]) -> list[Block]:
        figures = [self._unplaced.pop(name) for name in names if name in self._unplaced]
        return self._define_terms(report, figures)

    def _define_terms(self, report: SweepReport, blocks: Sequence[Block]) -> list[Block]:
        """Follow each block by the definitions of its new terms."""
        define = self._glossary.define_new_terms
        return [part for block in blocks for part in (block, *define([block], report.terms))]


def _cite_figure(name: str) -> str:
    return join_markup("(", page.make_figure_link(name), ")")


def _select_by_study(texts: Mapping[str, str], tests: Tests) -> list[str]:
    """Parse the texts whose key lists the study of one of `tests`, or is empty."""
    studies = {test.report.study for test in tests}
    return [parse_prose(t) for key, t in texts.items() if not key or studies & {*key.split()}]


def _build_baseline_sections(outline: Outline, sweeps: Sequence[Results]) -> list[Section]:
    names = {m.name for r in sweeps for m in r.sweep.get_methods() if not m.is_external}
    rows = [(format_label(n), parse_prose(t)) for n, t in outline.baselines.items() if n in names]
    table = page.DataTable.from_text(rows, ["Baseline", "Source"])
    return [Section("baselines", "Baselines", [table])] if rows else []


def _format_main_result(test: TestedClaim, headlines: Mapping[Verdict, str]) -> str:
    lead = join_markup(test.badge, ": ", page.make_bold(test.claim.statement))
    if headline := {"holds": test.claim.statement, **headlines}.get(test.finding.verdict):
        lead = page.make_bold(headline)
    details = page.make_link("Details", f"#{test.id}")
    return join_markup(lead, test.finding.evidence, test.figure_link, details, separator=" ")


def _build_verdict_section(tests: Tests) -> Section:
    rows = [
        (page.make_link(t.claim.statement, f"#{t.id}"), t.source, t.criterion, t.badge)
        for t in tests
    ]
    table = page.DataTable.from_text(rows, ["Claim", "Source", "Criterion", "Verdict"])
    blocks = [Collapsible(format_count(len(rows), "claim"), [table])]
    return Section("verdicts", "All verdicts", blocks)


def _build_reference_sections(outline: Outline, parts: Sequence[Block]) -> list[Section]:
    tables = [block for block in page.iter_blocks(parts) if isinstance(block, page.DataTable)]
    cells = [str(cell) for table in tables for cell in table.frame.to_numpy().flat]
    text = " ".join([*iter_texts(parts), *cells])
    cited = [
        key
        for key in sorted(outline.references, key=outline.references.__getitem__)
        if f'href="#{key}"' in text
    ]
    entries = [page.make_anchor(parse_prose(outline.references[key]), key) for key in cited]
    return [Section("references", "References", [page.Items(entries)])] if entries else []


def summarize_page(report: page.Page) -> str:
    """Extract the page's numbered results as text: of several sweeps, the first of each."""
    lists = [
        (part, block.items)
        for part in report.blocks
        if isinstance(part, Section) and re.match("abstract|sweep-|ranking-", part.id)
        for block in page.iter_blocks(part.blocks)
        if isinstance(block, page.Items) and block.numbered
    ]
    lines: list[str] = []
    for part, items in lists:
        is_complete = len(lists) == 1 or part.id == "abstract"
        lines += items if is_complete else [join_markup(part.heading, ". ", items[0])]
    texts = (join_markup(line).striptags() for line in lines)
    return "".join(re.sub(r"( \(\))? Details$", "", text) + "\n" for text in texts)
