import sys

import pytest

from entrospace import studies
from entrospace.config.study import find_study

DECLARATION = """
from entrospace.config.settings import StudySettings
from entrospace.config.study import Lazy, Study

SCORES = "beside the study"
STUDY = Study(settings=StudySettings, {})
"""


@pytest.fixture
def declare(tmp_path, monkeypatch):
    """Write a study with these arguments and further modules, and find it."""

    def write(arguments="", **modules):
        (tmp_path / "trial").mkdir()
        for name, text in {"__init__": DECLARATION.format(arguments), **modules}.items():
            (tmp_path / "trial" / f"{name}.py").write_text(text)
        return find_study("trial")

    monkeypatch.setattr(studies, "__path__", [*studies.__path__, str(tmp_path)])
    yield write
    find_study.cache_clear()
    for name in [name for name in sys.modules if name.startswith("entrospace.studies.trial")]:
        del sys.modules[name]


def test_find_study_resolves_default_modules_lazily(declare):
    study = declare(compute="run, SCORES = 1, 2", claims="CLAIMS = 3", present="PRESENTATION = 4")
    assert not [name for name in sys.modules if name.startswith("entrospace.studies.trial.")]
    parts = (study.run, study.scores, study.claims, study.presentation)
    assert [part.load() for part in parts] == [1, 2, 3, 4]


def test_single_file_study_uses_default_claims_and_figures(declare):
    study = declare('scores=Lazy(f"{__name__}:SCORES")')
    assert study.scores.load() == "beside the study"
    assert study.claims.load() == []
    assert study.presentation.load().question == ""


def test_misspelt_claims_module_raises(declare):
    with pytest.raises(ModuleNotFoundError, match="clams"):
        declare('claims=Lazy(".clams:CLAIMS")').claims.load()
