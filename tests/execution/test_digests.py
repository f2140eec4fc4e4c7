import subprocess
import sys
from importlib import metadata

import pytest

from entrospace.config.study import list_studies
from entrospace.execution import libraries
from entrospace.execution.digests import (
    PACKAGE,
    compute_source_digest,
    get_versions,
    is_source_unchanged,
)


def test_source_digest_follows_imports_and_ignores_directory(tmp_path):
    def compute_digest(directory, value):
        (directory / "parts").mkdir(parents=True, exist_ok=True)
        (directory / "mine.py").write_text("def find():\n    from parts import first\n")
        (directory / "parts/first.py").write_text("from .second import VALUE\n")
        (directory / "parts/second.py").write_text(f"VALUE = {value}\n")
        (directory / "unused.py").write_text(f"# {directory}\n")
        return compute_source_digest([], [str(directory / "mine.py")])

    assert (
        compute_digest(tmp_path / "a", 1)
        == compute_digest(tmp_path / "b", 1)
        != compute_digest(tmp_path / "a", 2)
    )


@pytest.mark.parametrize("file", ["subspaces/blocks.py", "information/kernel/cells.py"])
def test_digest_reaches_the_modules_behind_public_names(tmp_path, monkeypatch, file):
    (tmp_path / "mine.py").write_text("import entrospace as e\nfind = e.find_blocks\n")
    read = []
    monkeypatch.setattr(
        "entrospace.execution.digests.compute_file_digest", lambda p: read.append(p) or ""
    )
    compute_source_digest([], [str(tmp_path / "mine.py")])
    assert PACKAGE / file in read
    assert PACKAGE / "plotting/matrix.py" not in read


def test_computing_imports_no_figure_code():
    modules = ", ".join(f"entrospace.studies.{name}.compute" for name in list_studies())
    code = f"import sys, {modules}; print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    )
    names = set(loaded.stdout.split())
    assert "entrospace.information.kernel" in names
    assert not names & {"matplotlib", "snakemake", "entrospace.plotting", "entrospace.reporting"}


UPGRADE_SCRIPT = """
import sys
from importlib import metadata
from entrospace.execution import digests, libraries

modules, get_version = ["entrospace.execution.job", sys.argv[1]], metadata.version
before = digests.compute_source_digest(modules)
for upgraded in sys.argv[2:]:
    metadata.version = lambda name: "999" if name == upgraded else get_version(name)
    libraries._read_metadata.cache_clear()
    if digests.compute_source_digest(modules) != before:
        print(upgraded)
"""


def test_source_digest_changes_with_each_imported_or_required_library():
    used = ["chardetng-py", "clevercsv", "python-calamine", "pyarrow", "llvmlite", "pillow"]
    command = [
        sys.executable,
        "-c",
        UPGRADE_SCRIPT,
        "entrospace.execution.datasets",
        *used,
        "pytest",
    ]
    assert subprocess.check_output(command, text=True).split() == used


def test_source_digest_covers_a_library_that_one_module_imports():
    assert "jinja2" in get_versions(["entrospace.reporting.render"])


def test_packages_map_to_distributions_as_in_importlib():
    for package, names in metadata.packages_distributions().items():
        if package.isidentifier():
            assert libraries._find_providers(package) == set(map(libraries._normalize_name, names))


def test_verified_digest_is_invalidated_by_edit(tmp_path):
    (file := tmp_path / "table.csv").write_text("1")
    digest = compute_source_digest([], [str(file)])
    assert all(is_source_unchanged(digest, [], [str(file)]) for _ in range(2))
    file.write_text("22")
    assert not is_source_unchanged(digest, [], [str(file)])


def test_planning_imports_no_slow_library(tmp_path):
    code = (
        "import sys; from entrospace.config.checks import load_config;"
        "from entrospace.execution.plan import Plan;"
        "Plan(load_config(values={'sweeps': [{'name': 's'}]})); print(*sys.modules)"
    )
    modules = subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, text=True)
    assert not {"pandas", "scipy", "numba", "matplotlib"} & set(modules.split())
