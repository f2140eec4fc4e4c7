"""The report of a command, rendered as a page, as JSON and as files."""

import base64
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from markupsafe import Markup

from entrospace.formatting import format_list, group_by_reason
from entrospace.reporting.page import Block, Items, Page, Section, join_markup, make_bold, make_link
from entrospace.runtime.processes import map_in_forks
from entrospace.tables.columns import as_table
from entrospace.tables.table import Table

if TYPE_CHECKING:
    from entrospace.plotting.drawing import Drawing, RenderedFigure

# CSV files up to this size are embedded, so that the page is self-contained.
_MAX_EMBEDDED_BYTES = 400_000


@dataclass(frozen=True)
class CsvFile:
    """A CSV file of a report. `content` is an iterable of chunks if it may be large."""

    description: str
    content: bytes | Iterable[bytes]

    def to_bytes(self) -> bytes:
        return self.content if isinstance(self.content, bytes) else b"".join(self.content)


@dataclass(frozen=True)
class RenderContext:
    """The figures and files that a report may refer to. A terminal has neither.

    `figures` is keyed by drawing name. On a page with several reports, `prefix` makes their ids
    unique, and `path_prefix` is the relative path to their files.
    """

    figures: Mapping[str, RenderedFigure] = field(default_factory=dict)
    files: Mapping[str, CsvFile] = field(default_factory=dict)
    prefix: str = ""
    path_prefix: str = ""

    @property
    def is_page(self) -> bool:
        return bool(self.files)

    def get_figure(self, name: str) -> list[Block]:
        return [self.figures[name]] if name in self.figures else []

    def build_section(self, name: str, heading: str, blocks: Sequence[Block]) -> list[Block]:
        return [Section(self.prefix + name, heading, blocks)] if blocks else []

    def make_link(self, text: str, name: str) -> Markup:
        return make_link(text, f"#{self.prefix}{name}")

    def make_download_link(self, name: str, content: object, fallback: str) -> Markup:
        """Embed `content` as the file `name` or, if it is too large, link to `fallback`."""
        if not isinstance(content, bytes) or len(content) > _MAX_EMBEDDED_BYTES:
            return make_link(fallback, self.path_prefix + fallback)
        data = base64.b64encode(content).decode()
        link = Markup('<a download="{0}" href="data:text/csv;base64,{1}">{0}</a>')
        return link.format(name, data)


@dataclass(frozen=True)
class CommandReport:
    """A command's result, with callables for the parts that are expensive to build.

    `design` names the sample design, and `series` says whether its rows are serially dependent.
    `skipped` has the reason for each column that was left out.
    """

    file_name: str
    subject: str
    design: str
    series: bool
    skipped: Mapping[Hashable, str]
    notes: Sequence[str]
    build_blocks: Callable[[RenderContext], list[Block]]
    build_record: Callable[[], dict[str, Any]]
    build_tables: Callable[[], dict[str, CsvFile]]
    build_drawings: Callable[[], list[Drawing]]

    def build_page(self, context: RenderContext) -> Page:
        """Build the page: the findings, the skipped columns, the notes and the files."""
        # Serial dependence changes every test, so the title and the first line report it.
        title = self.subject + ": the rows are serially dependent" * self.series
        groups = group_by_reason(self.skipped)
        skipped = [f"{format_list(names)}: {reason}" for reason, names in groups.items()]
        files = [
            join_markup(
                context.make_download_link(name, file.content, name), ": ", file.description
            )
            for name, file in context.files.items()
        ]
        blocks: list[Block] = [make_bold(self.design) if self.design in self.notes else self.design]
        blocks += self.build_blocks(context)
        for name, heading, items in (
            ("skipped", "Skipped columns", skipped),
            ("notes", "Notes", [note for note in self.notes if note != self.design]),
            ("files", "Files", files),
        ):
            blocks += context.build_section(name, heading, [Items(items)] if items else [])
        return Page(title, blocks)

    def render_files(self) -> dict[str, bytes | Iterable[bytes]]:
        """Render the page, the tables and the figures, keyed by relative path."""
        from entrospace.plotting.drawing import render_drawing
        from entrospace.reporting.render import render_html

        figures = {f.name: f for f in map_in_forks(render_drawing, self.build_drawings())}
        context = RenderContext(figures, self.build_tables())
        files = {name: file.content for name, file in context.files.items()}
        for figure in context.figures.values():
            files |= {f"figures/{name}": content for name, content in figure.files.items()}
        html = render_html(self.build_page(context))
        return {self.file_name: html.encode(errors="replace"), **files}

    def build_section(
        self, name: str, render: Callable[[list[Drawing]], Sequence[RenderedFigure]]
    ) -> tuple[Section, dict[str, bytes]]:
        """Build a section of the study's report. Also return its tables, keyed by path."""
        rendered = render([replace(d, name=f"{name}_{d.name}") for d in self.build_drawings()])
        figures = {figure.name.removeprefix(f"{name}_"): figure for figure in rendered}
        context = RenderContext(figures, self.build_tables(), f"section-{name}-", f"tables/{name}_")
        files = {context.path_prefix + path: csv.to_bytes() for path, csv in context.files.items()}
        page = self.build_page(context)
        return Section(f"section-{name}", page.title, page.blocks), files


def select_identifiers(frame: pd.DataFrame, table: Table, exclude: Iterable[Any]) -> pd.DataFrame:
    """Select the identifier columns of `frame`, including those outside `table`."""
    is_unchecked = ~frame.columns.isin([*table.columns, *exclude]) & (frame.dtypes != np.float64)
    keys = table.keys + as_table(frame.loc[:, is_unchecked]).keys
    identifiers = frame.loc[:, frame.columns.isin(keys)].copy()
    if "count" in table.roles:
        return identifiers.loc[table.index].reset_index(drop=True)
    return identifiers
