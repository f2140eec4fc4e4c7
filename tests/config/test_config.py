import pytest

from entrospace.config.checks import load_config
from entrospace.config.data import DataSource
from entrospace.config.labels import disambiguate_figure_labels
from entrospace.config.model import PROJECT, Config, Dataset, Figures
from entrospace.config.questions import REQUIREMENTS
from entrospace.config.settings import Method
from entrospace.config.study import list_studies
from entrospace.config.sweeps import Sweep
from entrospace.execution.plan import Plan
from entrospace.synthetic.subspaces import ClusterRecipe

CLUSTER = "fixed: {clusters: [{variables: [1, 2], rows: 10, %s}]}"
BEST_OF = "methods: [{name: kmeans, best_of: {%s}}]"
INVALID_SWEEPS = {
    "replicate: 3": r"sweeps\[0\].replicate: unknown key 'replicate'; did you mean 'replicates'",
    "replicates: many": r"sweeps\[0\].replicates: should be a valid integer, not 'many'",
    "replicates: true": "replicates: should be a valid integer",
    "replicates: 0": "replicates: should be greater than or equal to 1",
    "study: kmean": "study: unknown study 'kmean'; did you mean 'kmeans'",
    "vary: {densty: [1]}": "vary: unknown key 'densty'; did you mean 'density'",
    "vary: {density: []}": "vary.density: expected at least one value",
    "vary: {density: 1}": "vary.density: should be a list, not 1",
    "vary: {density: [1, 1.0]}": "expected distinct cells",
    "vary: {density: [-1]}": "density: should be greater than 0",
    "vary: {density: [.nan]}": "density: should be a finite number",
    "vary: {density: [1, 5]}": "at density=5: clusters need 12500 rows",
    "vary: {density: [1]}, fixed: {density: 1}": "density is in both vary and fixed",
    "fixed: {variables: 10}": r"clusters\[1\].variables must lie between 1 and variables \(10\)",
    "fixed: {background: heavy}": "did you mean 'heavy_tailed'",
    CLUSTER % "center: 1": r"clusters\[0\].center: unknown key 'center'; did you mean 'centre'",
    CLUSTER % "sd: [1, 2, 3]": r"clusters\[0\].sd must be one number, or 2",
    CLUSTER % "sd: wide": r"clusters\[0\].sd: should be a valid number",
    CLUSTER % "shape: boxes": "did you mean 'box'",
    "methods: [mcee]": "unknown method 'mcee'; did you mean 'mce'",
    "methods: [triples], vary: {variables: [15, 400]}": "variables=400: .* 300 variables",
    "methods: [mce, mce]": "methods: 'mce' is repeated",
    "methods: [{name: m, call: 'absent.py:find'}]": "there is no file absent.py",
    "methods: [{name: m, call: 'mine.py:fnd'}]": "unknown function 'fnd'; did you mean 'find'",
    "methods: [{name: m, call: 'mine.py'}]": "FILE.py:NAME",
    "methods: [{name: m, call: 'absent.module:find'}]": "the module absent is not installed",
    "methods: [{name: m, command: 'absent {answer}'}]": "'m': command: the program absent is not",
    "methods: [{name: m, command: 'sh {dta} {answer}'}]": "did you mean 'data'",
    "methods: [{name: m, command: 'sh {answer}', settings: {k: 1}}]": "the placeholder .k.",
    "methods: [{name: m, command: 'sh absent.R {answer}'}]": "command: there is no file absent.R",
    "methods: ['mine.py:find']": "An external method is written",
    "methods: [{name: m, command: 'sh x > {answer}'}]": "> requires a shell",
    "methods: [{name: m, call: 'a:b', environment: e.yml}]": "environment: there is no file e.yml",
    "methods: [kmeans], vary: {kmean.k: [2]}": "unknown method 'kmean'; did you mean 'kmeans'",
    "methods: [kmeans], vary: {kmeans.k: [2, 1]}": "'kmeans': settings: k",
    "study: skew, methods: [{name: m, call: 'mine.py:find'}]": "accepts no external methods",
    "study: skew, data: {sklearn: iris}": "data: the skew study makes its own data",
    "data: {files: 'absent/*.csv'}": "no table matches absent",
    "data: {files: mine.py}": "mine.py has no truth",
    "data: {sklearn: iris, call: 'mine.py:find'}": "expected exactly one of 'files'",
    "data: {sklearn: iris}, vary: {density: [1]}": "unknown key 'density'",
    "data: {call: 'mine.py:find'}, vary: {method: [1]}": "the results have a column method",
    "questions: [center]": "did you mean 'centre'",
    f"vary: {{position: {list(range(200))}, rotation: {list(range(200))}}}": "40,000 cells",
    f"replicates: 100000, vary: {{position: {list(range(8000))}}}": "800,000,000 datasets .* limit",
    BEST_OF % f"a: &v {list(range(200))}, b: *v, c: *v, d: *v": "1,600,000,000 combinations",
    "replicates: 100000, "
    + BEST_OF % f"a: &v {list(range(100))}, b: *v": "1,000,000,000 method runs",
    "questions: [class_count], vary: {rows: [5000, 9000]}": "requires one value of rows",
    "questions: [class_count], vary: {n_classes: [2, 3]}": "requires values of n_classes at and",
    "questions: [centre]": "'centre' requires values of position that span more than 0.5",
    "questions: [triples]": "'triples' requires the method triples",
    "questions: [subspaces], data: {sklearn: iris}": "'subspaces' requires planted clusters",
    "study: kmeans, questions: [fewer]": "'fewer' requires a cell with 1 < natural_clusters < k",
    "study: dependence, questions: [rivals]": "'rivals' requires the method table_gigr",
}
INVALID_CONFIGS = {
    f"sweeps: [{{name: a, {text}}}]": cause for text, cause in INVALID_SWEEPS.items()
} | {
    "results: res {1}": "results: expected a path without braces",
    "sead: 1": "unknown key 'sead'; did you mean 'seed'",
    "seed: 1\nseed: 2": "the key seed is repeated, on lines 1 and 2",
    "seed: [1": "line 1",
    "sweeps: []": "expected at least one sweep or dataset",
    "sweeps: [{name: a}, {name: A}]": "name: 'a' is repeated",
    "sweeps: [{name: report}]": "'report' is a rule",
    "sweeps: [{name: ../a}]": "expected only letters",
    "sweeps: [{nme: a}]": "did you mean 'name'",
    "datasets: [{name: a, path: absent.csv}]": "there is no file absent.csv",
    "figures: {font: Dejavu Sans}": "did you mean 'DejaVu Sans'",
    "figures: {formats: [jpg]}": "unknown value 'jpg'",
    "figures: {each: {grd_density: {width: 3}}}": "did you mean 'grid'",
    "figures: {each: {grid_density: {widht: 3}}}": "grid_density.widht: .* did you mean 'width'",
}


@pytest.fixture
def load(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mine.py").write_text("def find(data, seed): ...")

    def load(text, encoding="utf-8", **overrides):
        (tmp_path / "c.yaml").write_text(text, encoding=encoding)
        return load_config([tmp_path / "c.yaml"], [f"{k}={v}" for k, v in overrides.items()])

    return load


@pytest.mark.parametrize(
    ("text", "cause"), INVALID_CONFIGS.items(), ids=range(len(INVALID_CONFIGS))
)
def test_load_config_names_invalid_key(load, text, cause):
    with pytest.raises(ValueError, match=cause):
        load(text)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_load_config_parses_number_notations(load, encoding):
    text = "sweeps:\r\n- {name: a, fixed: {alpha: 1e-3, rows: 1e4, position: '.5'}}\r\n"
    settings = load(text, encoding).sweeps[0].expand_cells()[0].settings
    assert (settings.alpha, settings.rows, settings.position) == (0.001, 10_000, 0.5)


def test_overrides_replace_file_values(load):
    config = load("seed: 1", seed=3, results=2027, sweeps=[{"name": "a", "replicates": "4"}])
    assert (config.seed, config.results, config.sweeps[0].replicates) == (3, "2027", 4)


@pytest.mark.parametrize("text", ["2027_01", "007", "1.10", "1e3", "no", "12:30", "2027-01-02"])
def test_text_stays_as_typed_in_a_file_and_on_the_command_line(load, text):
    assert load(f"results: {text}").results == load("seed: 1", results=text).results == text
    datasets = f"\n- name: a\n  sklearn: iris\n  columns:\n  - {text}"
    assert load(f"datasets: {datasets}").datasets[0].columns == [text]
    assert load("seed: 1", datasets=datasets).datasets[0].columns == [text]


def test_numbers_on_the_command_line_and_behind_an_alias_are_numbers(load):
    assert load("seed: 1", seed="1e3").seed == 1000
    config = load("seed: &n 10\nresults: *n")
    assert (config.seed, config.results) == (10, "10")


def test_custom_sweeps_replace_default_sweeps_and_datasets(load):
    assert load("sweeps: [{name: a}]").names == ["a"]
    assert "grid" in load("seed: 1").names


def test_shipped_configs_have_distinct_output_directories(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("real", "partitions", "hics", "opensubspace", "elki", "tables"):
        (tmp_path / name).mkdir()
        (tmp_path / name / "bfi.csv").touch()
        (tmp_path / name / "bfi.truth.json").touch()
    monkeypatch.setenv("DATA", str(tmp_path))
    files = list(PROJECT.glob("config/**/*.yaml"))
    assert len({Plan(load_config([file])).results for file in files}) == len(files) >= 8


def test_config_readme_documents_every_key():
    page = (PROJECT / "config/README.md").read_text()
    models = [
        Config,
        Sweep,
        Method,
        Dataset,
        DataSource,
        Figures,
        *(s.settings for s in list_studies().values()),
    ]
    keys = {key for model in models for key in model.model_fields}
    keys |= ClusterRecipe.__dataclass_fields__.keys()
    assert not {key for key in keys if f"`{key}`" not in page}


@pytest.mark.parametrize("template", ["[%s]", "{<<: [%s]}"])
def test_load_config_rejects_nested_aliases(load, template):
    lines = [f"a{i}: &a{i} " + template % ", ".join([f"*a{i - 1}"] * 9) for i in range(1, 30)]
    with pytest.raises(ValueError, match=r"aliases expanded.* limit of 200,000 values"):
        load("\n".join(["a0: &a0 {x: 1}", *lines]))


def test_load_config_rejects_repeated_long_text_and_large_file(load):
    with pytest.raises(ValueError, match="10,000,000 characters"):
        load(f"a: &a {'x' * 20_000}\nb: [{'*a, ' * 600}]")
    with pytest.raises(ValueError, match="limit of 1,000,000 bytes"):
        load("#" * 1_000_001)


def test_plan_rejects_too_many_batches(load):
    sweep = "name: a, replicates: 100000, vary: {position: [0, 1, 2]}, fixed: {rows: 5000000}"
    with pytest.raises(ValueError, match="limit of 200,000 batches"):
        Plan(load(f"sweeps: [{{{sweep}}}]"))


@pytest.mark.parametrize("text", ["007", "1.10", "1e3"])
def test_quoted_arguments_of_methods_and_generators_stay_text(load, text):
    sweeps = f"""
    - name: a
      data: {{call: "mine.py:find"}}
      vary: {{code: ["{text}"]}}
    - name: b
      vary: {{m.x: ["{text}", 7], density: [".5"]}}
      fixed: {{m.y: {{inner: "{text}"}}}}
      methods: [{{name: m, call: "mine.py:find", best_of: {{z: ["{text}"]}}}}]
    """
    for config in (load(f"sweeps: {sweeps}"), load("seed: 1", sweeps=sweeps)):
        generator, sweep = config.sweeps
        assert generator.vary == {"code": [text]}
        assert sweep.vary == {"m.x": [text, 7], "density": [0.5]}
        assert sweep.fixed == {"m.y": {"inner": text}}
        assert sweep.methods[0].best_of == {"z": [text]}


def test_requirements_name_existing_questions():
    for name, requirements in REQUIREMENTS.load().items():
        assert requirements.keys() <= {claim.key for claim in list_studies()[name].claims.load()}


def test_disambiguate_figure_labels_covers_shared_and_single_figures():
    each = {"a_x": {"labels": {"a": "First"}}, "a_y": {"labels": {"c": "HDBSCAN"}}}
    figures = Figures.parse({"labels": {"a": "Ours", "b": "Ours ", "c": "Ours (a)"}, "each": each})
    methods = ["a", "b", "c", "hdbscan"]
    figures = disambiguate_figure_labels(methods, figures)
    for figure in ("a_x", "a_y", "a_z"):
        labels = figures.resolve_options(figure)["labels"]
        assert len({labels.get(name, "HDBSCAN").strip() for name in methods}) == len(methods)
    assert figures.resolve_options("a_x")["labels"]["a"] == "First"
