"""Claims on type I error rates under null models, and their figures."""

from functools import partial

import pandas as pd

from entrospace.display_names import format_label
from entrospace.evaluation.claims import Finding, above, at_most, below, claim
from entrospace.evaluation.conditions import format_range, judge
from entrospace.evaluation.results import Results, select_rows
from entrospace.paper.charts import along
from entrospace.paper.sweep import Presentation
from entrospace.plotting.drawing import Drawing
from entrospace.studies.calibration import RELATED_COLUMNS
from entrospace.synthetic.dependent_rows import DEPENDENT_ROWS

_SHAPE = ["rows", "variables"]
_HEADING = "Rejection rate"
_MIN_BLOCK_POWER, _MAX_CLUSTER_RATE = 0.8, 0.1


def select_null_tables(results: Results, *, smooth: bool) -> pd.DataFrame:
    """Select the rows of smooth or of independent tables, one replicate per distinct table.

    Each background and shape has its own seed, which all values of `alpha` share.
    """
    rows = results.table[results.table["background"].isin(RELATED_COLUMNS) == smooth]
    return rows.assign(replicate=rows.groupby(["background", *_SHAPE, "replicate"]).ngroup())


def _format_rates(rows: pd.DataFrame) -> str:
    rates = rows.groupby(["method", "background"])["any_found"].mean()
    blocks, clusters = (format_range(rates[m], ".1%") for m in ("find_blocks", "find_clusters"))
    return f"find_blocks rejects in {blocks} of tables and find_clusters in {clusters}"


def _describe_sample(rows: pd.DataFrame) -> str:
    count = rows.groupby("background")["replicate"].nunique().min()
    sizes = format_range(rows["rows"], ".0f")
    return f"Each background has {count:,} independent tables of {sizes} rows."


def _build_rate_figure(
    results: Results, table: pd.DataFrame, name: str, title: str, caption: str, mark: float
) -> Drawing:
    scores, panel = {"any_found": _HEADING}, results.get_varied_axis("alpha")
    figure = partial(along, results, "background", scores, panel=panel, table=table, mark=mark)
    return figure(title=title, caption=caption, name=name)


@claim(
    "false_discoveries",
    "entrospace",
    "Independent columns give a block, or a cluster, no more often than alpha.",
)
def _test_false_discoveries(results: Results) -> Finding | None:
    rows = select_null_tables(results, smooth=False)
    rows = rows[~rows["background"].isin(DEPENDENT_ROWS)]
    return _judge_error_rates(results, rows, "false_discoveries", "independent columns")


@claim(
    "dependent_rows",
    "entrospace",
    "Sorting, repeated subjects and serial dependence do not raise the error rate above alpha.",
)
def _test_dependent_rows(results: Results) -> Finding | None:
    rows = select_null_tables(results, smooth=False)
    rows = rows[rows["background"].isin(DEPENDENT_ROWS)]
    data = "independent columns with dependent rows"
    return _judge_error_rates(results, rows, "dependent_rows", data)


def _judge_error_rates(
    results: Results, rows: pd.DataFrame, name: str, data: str
) -> Finding | None:
    if rows.empty:
        return None
    # Pooling detects a small excess over alpha that all backgrounds share.
    pooled = [rows.assign(background="all kinds")] * (rows["background"].nunique() > 1)
    table = pd.concat([rows, *pooled], ignore_index=True).drop(columns=_SHAPE)
    levels = {alpha: at_most(alpha) for alpha in rows["alpha"].unique()}
    judged = judge(results, table, "any_found", levels, rule_by="alpha")
    alpha = rows["alpha"].max()
    title, sample = f"Type I error rate on {data}", _describe_sample(rows)
    caption = f"Every rejection is a type I error; the line is alpha. {sample}"
    return judged.to_finding(
        f"On {data} at alpha = {alpha:g}, "
        f"{_format_rates(select_rows(rows, 'alpha', alpha))}, depending on the background.",
        _build_rate_figure(results, table, name, title, caption, alpha),
        "The 95% interval of the false-alarm rate must not lie above alpha, and must lie "
        f"below twice alpha. {sample}",
        _HEADING,
        ".1%",
    )


@claim("smooth", "entrospace", "Smooth dependence is a block, and not a cluster.")
def _test_smooth(results: Results) -> Finding | None:
    if (rows := select_null_tables(results, smooth=True)).empty:
        return None
    rules = {"find_blocks": above(_MIN_BLOCK_POWER), "find_clusters": below(_MAX_CLUSTER_RATE)}
    table, sample = rows.drop(columns=_SHAPE), _describe_sample(rows)
    title = "Rejection rate under smooth dependence"
    caption = f"A block is correct here, and a cluster is a type I error. {sample}"
    return judge(results, table, "any_found", rules, rule_by="method").to_finding(
        f"On dependent columns without clusters, {_format_rates(rows)}, depending on the model.",
        _build_rate_figure(results, table, "smooth", title, caption, _MAX_CLUSTER_RATE),
        f"Over {_MIN_BLOCK_POWER:.0%} of tables must give a block, and under "
        f"{_MAX_CLUSTER_RATE:.0%} a "
        f"cluster. {sample}",
        _HEADING,
        ".1%",
    )


CLAIMS = [_test_false_discoveries, _test_dependent_rows, _test_smooth]


def describe_method(results: Results) -> str:
    return (
        "Each table has either independent columns, where any block or cluster is false, or smooth "
        "dependence, where a block is right and a cluster is false. find_blocks and find_clusters "
        "run on each. Dependent rows are a panel of subjects with 10 visits and an intraclass "
        "correlation of 0.8, a sorted table, AR(1) series with a coefficient of 0.8, or random "
        "walks under noise of twice their step. The methods are not told which."
    )


def build_figures(results: Results) -> list[Drawing]:
    kinds = {
        "independent": (
            "Independent columns",
            "Every discovery here is false; the dashed line is alpha.",
        ),
        "smooth": ("Smooth dependence", "A block is right here, and a cluster is false."),
    }
    return [
        along(
            results,
            axis,
            results.labels(),
            title=f"{title}: discoveries by {format_label(axis)}",
            caption=caption,
            name=f"{kind}_{axis}",
            table=table,
            mark=table["alpha"].max() if kind == "independent" else None,
            # The claims' figures already cover the backgrounds and the smooth tables.
            optional=(axis == "background" or kind == "smooth") and results.sweep.questions != [],
        )
        for kind, (title, caption) in kinds.items()
        if len(table := select_null_tables(results, smooth=kind == "smooth"))
        for axis in results.axes or ["background"]
    ]


PRESENTATION = Presentation(
    "Do the tests hold their level on data without clusters?",
    describe_method,
    build_figures,
    terms=["*Alpha* is the nominal probability of a false discovery in a table."],
)
