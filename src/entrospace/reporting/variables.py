"""The sections of a scan's page on variables: the target, pairs, blocks and their links."""

from collections.abc import Hashable, Iterable, Sequence

import pandas as pd

from entrospace.analysis.scan import Scan
from entrospace.formatting import format_count, format_list, format_p_value, format_p_value_cell
from entrospace.reporting.command_report import RenderContext
from entrospace.reporting.page import Block, Card, Collapsible, DataTable, Note
from entrospace.subspaces.pairs import Pair

_VISIBLE_ROWS, _MAX_ROWS = 10, 200
_MAX_BLOCKS = 60
_MAX_PARTNERS = 3
_FORMS = {"rising": "rising", "falling": "falling", "gaps": "by gaps", "other": ""}
_LEGEND = Note(
    "Strength runs from 0, for independent variables, to 1, for copies. For a straight line it is "
    "about the correlation without its sign, but it counts curves and categories too."
)


def render_target_section(context: RenderContext, result: Scan) -> list[Block]:
    """Rank the other variables by their dependence on the target."""
    if result.ranking is None:
        return []
    related = [pair for pair in result.ranking if pair.p_value <= result.alpha]
    detected = {pair.variables[1] for pair in (*related, *result.partners(result.target))}
    undetected = [pair.variables[1] for pair in result.ranking if pair.variables[1] not in detected]
    blocks: list[Block] = []
    if related:
        frame = _build_pair_frame(related[:_MAX_ROWS], result).drop(columns="Variable")
        frame = frame.rename(columns={"With": "Variable"})
        blocks += [*_render_ranking(context, frame, len(related), 2 * _VISIBLE_ROWS), _LEGEND]
    if undetected:
        tested = format_count(len(result.ranking), "variable")
        level = f"alpha = {result.alpha:g}, adjusted for {tested}"
        blocks.append(f"Dependence not detected ({level}): {format_list(undetected, 30)}.")
    return [*blocks, *context.get_figure("target")]


def render_pair_section(context: RenderContext, result: Scan) -> list[Block]:
    """Render the strongest pairs, the strength matrix and each variable's closest partners."""
    blocks: list[Block] = ["No dependence was detected in any pair.", _LEGEND]
    if result.pairs:
        count = result.related_pairs
        introduction = f"Dependence was detected in {format_count(count, 'pair')}."
        frame = _build_pair_frame(result.pairs[:_MAX_ROWS], result)
        blocks = [introduction, *_render_ranking(context, frame, count, _VISIBLE_ROWS), _LEGEND]
    blocks += context.get_figure("dependence")
    if context.is_page and result.pairs:
        partners = describe_closest_partners(result)
        rows = [(str(name), partners[name]) for name in result.variables if name in partners]
        frame = pd.DataFrame(rows, columns=["Variable", "Closest partners, with their strength"])
        more = f"; variables.csv has all {len(frame):,}" * (len(frame) > _MAX_ROWS)
        table, visible = DataTable(frame[:_MAX_ROWS]), 2 * _VISIBLE_ROWS
        tables = table.collapse_rows(visible, f"The next {len(table.frame) - visible}{more}")
        blocks += context.build_section("partners", "Each variable's closest partners", tables)
    if mce := context.get_figure("matrix"):
        blocks.append(Collapsible("The same pairs by maximum conditional entropy", mce))
    return blocks


def format_strength(pair: Pair, result: Scan) -> str:
    """Format the strength of `pair`, with the rows used if those are not all rows of the scan."""
    suffix = f" on {format_count(pair.rows, 'row')}" if pair.rows < result.rows else ""
    return f"{pair.strength:.2f}{suffix}"


def describe_closest_partners(result: Scan) -> dict[Hashable, str]:
    """Map each variable that has partners to a list of its strongest, as text."""
    partners: dict[Hashable, list[str]] = {}
    for pair in result.pairs:
        for name, other in (pair.variables, pair.variables[::-1]):
            if len(closest := partners.setdefault(name, [])) < _MAX_PARTNERS:
                closest.append(f"{other} ({format_strength(pair, result)})")
    return {name: ", ".join(closest) for name, closest in partners.items()}


def render_block_section(context: RenderContext, result: Scan) -> list[Block]:
    """Render each block, most central variable first, and the links between blocks."""
    if not result.blocks:
        return ["No block was detected."]
    introduction = (
        "A block is a set of variables that depend on each other more than on the rest. They are "
        "listed from the most central, each with its mean strength with the others."
    )
    introduction += f" These are the first {_MAX_BLOCKS}." * (len(result.blocks) > _MAX_BLOCKS)
    cards = [
        Card(
            f"Block {i} (strength {block.strength:.2f}, {format_p_value(block.p_value)})",
            [_format_by_centrality(block.variables, result.strengths)],
        )
        for i, block in enumerate(result.blocks[:_MAX_BLOCKS], 1)
    ]
    links = context.build_section("links", "Links between blocks", _render_links(context, result))
    return [introduction, *cards, *context.get_figure("blocks"), *links]


def _format_by_centrality(variables: Sequence[Hashable], strengths: pd.DataFrame) -> str:
    known = [name for name in variables if name in strengths]
    if len(variables) == 2 or len(known) < len(variables):
        return format_list(variables)
    inner = strengths.loc[known, known]
    means = [inner[name].drop(name).mean() for name in known]
    order = sorted(range(len(known)), key=lambda i: -means[i])
    return format_list([f"{known[i]} ({means[i]:.2f})" for i in order])


def _render_links(context: RenderContext, result: Scan) -> list[Block]:
    number = {name: i for i, block in enumerate(result.blocks, 1) for name in block.variables}
    strongest: dict[tuple[int, ...], Pair] = {}
    for pair in result.pairs:
        ends = tuple(sorted({number.get(name, 0) for name in pair.variables}))
        if len(ends) == 2 and ends[0]:
            strongest.setdefault(ends, pair)
    if not strongest:
        return ["No variable is related to one of another block."] * (len(result.blocks) > 1)
    frame = _build_pair_frame(strongest.values(), result)
    frame.insert(0, "Blocks", [f"{first} and {second}" for first, second in strongest])
    introduction = "The strongest pair that joins each two blocks:"
    return [introduction, *_render_ranking(context, frame[:_MAX_ROWS], len(frame), _VISIBLE_ROWS)]


def _build_pair_frame(pairs: Iterable[Pair], result: Scan) -> pd.DataFrame:
    """Tabulate `pairs`, with the rows used unless every pair uses all rows of the scan."""
    rows = [
        (*map(str, p.variables), p.strength, format_p_value_cell(p.p_value), p.rows, _FORMS[p.form])
        for p in pairs
    ]
    columns = ["Variable", "With", "Strength", "p-value", "Rows used", "Form"]
    frame = pd.DataFrame(rows, columns=columns)
    if (frame["Rows used"] == result.rows).all():
        frame = frame.drop(columns="Rows used")
    return frame if frame["Form"].any() else frame.drop(columns="Form")


def _render_ranking(
    context: RenderContext, frame: pd.DataFrame, total: int, visible: int
) -> list[Block]:
    """Show the first `visible` rows of `frame`, and collapse the others."""
    more = f"The next {len(frame[visible:]):,}" + f", of {total:,} in all" * (total > len(frame))
    table = DataTable(frame, formats={"Strength": ".2f"}, bars=["Strength"])
    blocks = table.collapse_rows(visible, more)
    is_complete = context.is_page or total <= visible
    return blocks if is_complete else [blocks[0], f"and {total - visible:,} more"]
