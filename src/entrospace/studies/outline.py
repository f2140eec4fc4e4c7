"""Outline of the report. Its texts state no result: every finding comes from the run.

A claim that no chapter lists gets a chapter under the question of its study.
"""

from functools import partial

import pandas as pd

from entrospace.evaluation.results import Results
from entrospace.paper.outline import Chapter, GuideEntry, MainResult, Outline
from entrospace.studies.kmeans.verdicts import count_independent_datasets
from entrospace.studies.sources import BASELINES, REFERENCES

_SMALL_FRACTION = 0.02


def _select_by_size(results: Results, *, small: bool) -> pd.DataFrame:
    """Select by cluster size, without the per-block clusterers, which inherit their variables."""
    rows = results.table
    if "rows" not in rows:
        return rows[:0]
    is_small = rows["cluster_rows"] < _SMALL_FRACTION * rows["rows"]
    return rows[(is_small == small) & ~rows["method"].isin(["block_kmeans", "block_mixture"])]


def _select_multimodal(results: Results) -> pd.DataFrame:
    """Exclude unimodal data, since some methods cannot return k = 1."""
    return count_independent_datasets(results.table[results.table["natural_clusters"] > 1])


def _select_dependent(results: Results) -> pd.DataFrame:
    return results.table[results.table["relation"] != "independent"]


def _qualify_keys(study: str, keys: str) -> list[str]:
    return [f"{study}.{key}" for key in keys.split()]


_TOPICS = {
    "notes recovery boundary calibration skew staggered": """In a table with many variables, a
    cluster of rows often shows in only a few of them, its *subspace*. [Carr's class note](#carr)
    finds them with the maximum conditional entropy (*MCE*) of each pair. It is low where two
    variables are related, so that a subspace shows as a *block* of low values.""",
    "dependence agreement kmeans": """[VisuMap's note](#visumap) compares two clusterings by the
    generalized information gain ratio (*GIGR*), to tell whether two tables are related and whether
    k-means can be trusted.""",
}

_MAIN_RESULTS = [
    MainResult(
        "boundary.formula",
        {
            "holds": "A formula predicts the smallest cluster that a table's pairs reveal.",
            "depends": "A formula predicts the smallest detectable cluster in some conditions.",
            "fails": "Our formula does not predict the smallest detectable cluster.",
        },
    ),
    MainResult(
        "recovery.subspaces",
        {
            "holds": "Blocks of low MCE reveal the variables that hold clusters.",
            "depends": "Blocks of low MCE reveal the variables of some clusters and miss others.",
            "fails": "Blocks of low MCE do not reliably reveal the variables that hold clusters.",
        },
    ),
    MainResult(
        "recovery.real_tables",
        {
            "holds": "On real tables, find_clusters is not inferior to the standard clusterers.",
            "not settled": "These real tables do not settle how find_clusters compares.",
            "depends": "find_clusters matches the best standard method on some real tables only.",
            "fails": "On real tables, find_clusters is inferior to standard clusterers.",
        },
    ),
    MainResult(
        "dependence.rivals",
        {
            "holds": "Multiscale GIGR has higher mean power than each standard dependence test.",
            "depends": "Multiscale GIGR has higher mean power than some standard tests only.",
            "not settled": "Across noise levels, multiscale GIGR is not shown to have most power.",
            "fails": "Multiscale GIGR has lower mean power than the best standard test.",
        },
    ),
    MainResult(
        "dependence.irrelevant",
        {"holds": "With irrelevant columns, multiscale GIGR has more power than each baseline."},
    ),
    MainResult(
        "kmeans.stable_noise",
        {
            "holds": "High stability of k-means does not by itself show that data have clusters.",
            "fails": "K-means is unstable on data without clusters.",
        },
    ),
    MainResult(
        "recovery.fitted",
        {
            "holds": "Our direct search, find_clusters, at least matches clustering each block.",
            "depends": "Our direct search, find_clusters, can fall behind clustering each block.",
            "fails": "Our direct search, find_clusters, does not match clustering each block.",
        },
    ),
    MainResult("dependence.non_linear", {}),
    MainResult("kmeans.equal", {}),
]

_TASKS = [
    GuideEntry(
        f"Find the variables of tight clusters that hold {_SMALL_FRACTION:.0%} of the rows or more",
        "recovery.fitted",
        "variable_f1",
        rows=partial(_select_by_size, small=False),
    ),
    GuideEntry(
        "Find the variables of smaller clusters",
        "recovery.fitted",
        "variable_f1",
        rows=partial(_select_by_size, small=True),
    ),
    GuideEntry(
        "Find the rows of clusters hidden in a few variables", "recovery.fitted", "cell_match"
    ),
    GuideEntry(
        "Find structure that no pair of variables shows", "recovery.triples", "found", ".0%"
    ),
    GuideEntry("Recover the classes of a real table", "recovery.real_tables", "adjusted_rand"),
    GuideEntry("Count Gaussian clusters", "kmeans.choice", "right_k", ".0%", _select_multimodal),
    GuideEntry(
        "Test whether two tables are related",
        "dependence.rivals",
        "detected",
        ".0%",
        _select_dependent,
    ),
]

_CHAPTERS = [
    Chapter(
        "matrix",
        "When does the MCE matrix reveal a subspace?",
        [
            """The method is from [a paper by Guo and others](#guo), as [Carr's note](#carr) has it.
            Each variable is cut into ordered *classes* by one of two *classings*: *nested means*
            splits it at its mean and then each part at its own mean, and *equal count* at its
            quantiles. The rows are counted in each *cell* of every pair's two-way table, and the
            MCE is the larger of the pair's two conditional entropies, scaled from 0 to 1. The note
            leaves blocks of low MCE to the analyst's eye. Here the *MCE threshold* reads them: it
            links the pairs whose MCE is lower than [column-wise permutations](#westfall) explain,
            at a false-alarm rate of 5%.""",
            """Clusters are planted in a *background* of independent variables: in some rows, a few
            variables take nearly the same values. The grid below varies their position, size and
            rotation. The rest of the chapter finds the *detection boundary*, the cluster size at
            which a method finds the subspace in 80% of tables, by [adaptive trials](#kontsevich).
            A formula predicts it for the *G test*, the [likelihood-ratio test](#wilks) of
            independence on the same tables. With I the mutual information of a pair's cell
            probabilities, k classes and n rows, G has a mean of about (k - 1)² + 2nI, and a
            variance that follows from the same probabilities; `docs/power.md` has the details.""",
        ],
        [
            *_qualify_keys("recovery", "subspaces density"),
            *_qualify_keys("boundary", "formula factors rows_per_cell equal_false_alarms"),
        ],
    ),
    Chapter(
        "visibility",
        "Do Carr's experiments and conjectures hold?",
        [
            """The note's *experiment* 6.1 has two clusters near the centre of the data, 6.2 moves
            them out, and 6.3 repeats 6.2 with equal count. The note closes with conjectures on what
            makes a cluster visible. Each is tested by changing one setting on the same data."""
        ],
        [
            *_qualify_keys("notes", "experiments paper_table"),
            *_qualify_keys("recovery", "centre splitting rotation turned_whole"),
            "staggered.reveals",
        ],
        {"recovery.centre": "recovery.axes", "staggered.reveals": "staggered.margins"},
    ),
    Chapter(
        "choices",
        "Are Carr's choices the right ones?",
        [
            """The method fixes a discretization and a number of classes, ignores the order of the
            classes, considers only pairs, and sorts the matrix to make blocks contiguous. The note
            does not say that these choices are optimal, so a claim that one is optimal is this
            study's, and not Carr's."""
        ],
        [
            *_qualify_keys("recovery", "classing class_count class_order"),
            *_qualify_keys("skew", "low_entropy drag"),
            *_qualify_keys("recovery", "triples orders"),
            "notes.sorting",
        ],
    ),
    Chapter(
        "rows",
        "Which rows form the clusters?",
        [
            """A block names variables, not rows. Carr suggests clustering each block on its own.
            The alternative, *find_clusters*, searches for rows and variables jointly, as regions
            whose density exceeds that of a background model."""
        ],
        _qualify_keys("recovery", "block_clusters fitted"),
    ),
    Chapter(
        "real",
        "Do the methods find the groups of real tables?",
        [
            """Planted clusters favour methods that assume the same model. Some real tables have
            known classes, such as the wine cultivars and iris species in [scikit-learn](#sklearn).
            Each method gets the table without them, and is scored by the adjusted Rand index
            between its clusters and the classes. Scores on tables that shaped a method are
            optimistic: `docs/accuracy.md` has those on tables that did not, including losses."""
        ],
        ["recovery.real_tables"],
    ),
    Chapter(
        "false",
        "Do the methods control their false-alarm rate?",
        [
            """These tables are drawn under the null hypothesis of no clusters. The false-alarm
            rate, or type I error rate, is the fraction of them in which a method reports anything.
            *Alpha* is its nominal level."""
        ],
        _qualify_keys("calibration", "false_discoveries dependent_rows smooth"),
    ),
    Chapter(
        "dependence",
        "Does GIGR detect that two tables are related?",
        [
            """Take two tables, x and y, that describe the same rows, and cluster each on its own.
            [VisuMap's note](#visumap) defines GIGR as the fraction of the entropy of y's clusters
            that x's clusters explain: 0 if the two are independent, 1 if x's determine y's.
            Dependence counts as *detected* if a permutation test, which permutes the rows of one
            table, rejects independence at the level alpha."""
        ],
        _qualify_keys("dependence", "linear non_linear non_numeric any_clusterer"),
    ),
    Chapter(
        "rivals",
        "Is GIGR as strong as the usual tests of dependence?",
        [
            """The relations here are weak, so that the tests differ in *power*: the probability of
            rejecting independence when the tables are dependent.
            The note's GIGR uses one clustering of each table. *Multiscale GIGR*, the default of
            `table_gigr`, tests a chi-square statistic pooled over clusterings of single columns,
            of pairs and of all columns, and over directions."""
        ],
        _qualify_keys("dependence", "rivals few_rows irrelevant rotated"),
        {"dependence.rivals": "dependence.relations"},
    ),
    Chapter(
        "value",
        "What does a value of GIGR mean?",
        [
            """The note gives the two extremes of GIGR, and reads it as the similarity of two
            clustering algorithms on one table. This study also asks whether a value between the
            extremes can be read as a strength of dependence."""
        ],
        [
            *_qualify_keys("dependence", "extremes meaning chance asymmetry"),
            *_qualify_keys("agreement", "similar similar_both_ways each_has_a_place"),
        ],
    ),
    Chapter(
        "k-means",
        "When does k-means find the natural clusters?",
        [
            """[VisuMap's second note](#visumap-kmeans) draws one variable from N equal Gaussians,
            the *natural clusters*, and fits k-means with K clusters, which may be too few or too
            many. It gives no distance between the clusters, so each of its claims is tested over a
            range of separations. The last claim extends to 50 dimensions and unequal clusters."""
        ],
        _qualify_keys(
            "kmeans", "equal fewer more regrouping overlap_equal overlap_unequal dips unequal"
        ),
        {"kmeans.equal": "kmeans.spectra", "kmeans.overlap_equal": "kmeans.spectra_closest"},
    ),
    Chapter(
        "count",
        "How many clusters are there?",
        [
            """[VisuMap](#visumap) takes the mean GIGR between restarts of k-means as its
            *stability*, which is 1 if all runs agree. The note does not select k by it, but that
            is a common use of stability. Here the largest k within 0.02 of the highest stability is
            selected, between restarts or [between subsamples](#ben-hur) of 80% of the rows.""",
            """The alternatives are the same rule with the [adjusted Rand index](#hubert); the
            largest k whose [prediction strength](#prediction-strength) reaches 0.8; the
            [gap statistic](#gap), at its maximum or by the one-standard-error rule; and the
            maximum of the mean [silhouette](#silhouette). Only prediction strength, the gap
            statistic and `choose_k` can select a single cluster.""",
        ],
        _qualify_keys(
            "kmeans",
            "restarts stable_noise stable_real stable_k resampling alternatives choice no_clusters",
        ),
    ),
]

_LIMITATIONS = {
    "": """A verdict covers only the generators and the range of settings that its sweep tests. The
    criteria are this study's: the notes give none, and the bounds differ between claims and
    scores. They were written while the methods were developed and earlier runs were
    known, and are not preregistered. Intervals are pointwise, without a correction for the number
    of conditions or claims.""",
    "recovery boundary dependence kmeans": """The methods of entrospace were developed on these same
    generators, whereas the baselines run at fixed, untuned settings. Both favour entrospace. Run
    times depend on the machine and its load.""",
    "recovery boundary": """Planted clusters are compact and follow simple parametric models, and
    the rows are independent. The real tables are few and small, most were seen during development,
    and their classes need not be clusters. `docs/accuracy.md` has results on other tables,
    including losses.""",
    "notes dependence agreement kmeans": """The notes are informal, and leave out details such as
    the separation of clusters. A claim is tested in our reading of it, which their authors have not
    reviewed.""",
}

OUTLINE = Outline(
    title="When entropy finds subspaces and clusters",
    topics=_TOPICS,
    approach="""This study tests each claim by simulation on data with a known ground truth, such as
    noise with clusters *planted* in it, and compares entrospace with standard methods.""",
    main_results=_MAIN_RESULTS,
    picture="notes.method",
    tasks=_TASKS,
    chapters=_CHAPTERS,
    references=REFERENCES,
    baselines=BASELINES,
    limitations=_LIMITATIONS,
)
