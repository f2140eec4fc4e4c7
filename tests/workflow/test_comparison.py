import pandas as pd
import pytest

METHODS = """
def first(data, seed, width):
    return [{"variables": list(range(width))}]

def fragile(data, seed):
    raise RuntimeError("no answer")
"""


def test_methods_and_their_settings_are_ranked_and_drawn_as_the_config_says(fresh):
    (fresh.directory / "mine.py").write_text(METHODS)
    fresh.sweep["vary"]["first.width"] = [2, 3]
    del fresh.sweep["questions"]
    fresh.sweep |= {
        "score": "variable_f1",
        "methods": [
            {"name": "first", "call": "mine.py:first", "settings": {"width": 2}},
            {"name": "fragile", "call": "mine.py:fragile"},
        ],
    }
    own = {"title": "My title", "scores": ["found"], "labels": {"density": "Crowding"}}
    fresh.config["figures"] = {
        "formats": ["svg"],
        "dpi": 50,
        "labels": {"first": "Ours"},
        "colours": {"first": "#123456"},
        "each": {"small_density": own},
    }
    fresh.run()

    ranking = fresh.read_table("small_ranking")
    assert list(ranking["entry"]) == ["first, width=3", "first, width=2", "fragile"]
    assert list(ranking["mean"]) == pytest.approx([1, 0.8, 0])
    assert list(ranking["failures"]) == [0, 0, 4]
    assert ranking["seconds"].notna().all()
    assert list(fresh.read_table("small_differences")["mean"]) == pytest.approx([0.2, 1, 0.8])
    assert list(fresh.read_table("small_settings")["mean"]) == pytest.approx([0.8, 1, 1])
    figures = fresh.results / "figures"
    for name in ("ranking", "differences", "sensitivity_first_width", "cost_density", "failures"):
        assert (figures / f"small_{name}.svg").exists()
    picture = (figures / "small_density.svg").read_text()
    assert all(text in picture for text in ("My title", "Ours", "Crowding", "#123456"))
    assert set(pd.read_csv(figures / "small_density.csv")["score"]) == {"found"}
    assert "Ours" in (fresh.results / "tables/small_conditions.tex").read_text()
