import itertools

import numpy as np
import pandas as pd
import pytest

from entrospace import InputError, as_table, find_blocks, scan, table_gigr
from entrospace.synthetic.dependent_rows import generate_panel


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def panel(rng):
    return generate_panel(rng, (240, 3), visits=8)


@pytest.fixture
def counts(rng):
    cells = itertools.product(["first", "second", "crew"], ["f", "m"], ["no", "yes"])
    frame = pd.DataFrame(cells, columns=["deck", "sex", "survived"])
    is_common = (frame["sex"] == "f") == (frame["survived"] == "yes")
    return frame.assign(Freq=rng.poisson(np.where(is_common, 40, 10)) * (frame.index > 0))


@pytest.mark.parametrize("name", ["Subject", "Chick", "ID", "patient_no", "sensorId", "Mare"])
@pytest.mark.parametrize("template", [None, "S{:02}"])
def test_repeating_identifier_names_subjects(panel, name, template):
    subjects = panel.pop("subject_id")
    table = as_table(
        panel.assign(**{name: subjects.map(template.format) if template else subjects})
    )
    assert (table.names, table.keys, table.roles) == ((0, 1, 2), [name], {"subject": name})
    assert table.subjects.tolist() == subjects.tolist()


@pytest.mark.parametrize(
    ("name", "encode"),
    [
        ("school", lambda code: code + 1),
        ("sub", "sub-{:02}".format),
        ("nr", lambda code: 1000 + 7 * code + code % 3),
        ("hhid", lambda code: 1000 + 313 * code),
        ("reference", "STUDY 2020 CENTRE 7 {}".format),
    ],
)
def test_unbalanced_panel_names_subjects(rng, name, encode):
    codes = rng.permutation(np.repeat(np.arange(30), rng.integers(2, 18, 30)))
    frame = pd.DataFrame({name: map(encode, codes), "x": rng.normal(size=len(codes))})
    assert as_table(frame).roles == {}
    frame["x"] += 2 * rng.normal(size=30)[codes]
    assert as_table(frame).roles == {"subject": name}


def spell_codes(codes):
    return ["".join("bcdfghjklm"[int(digit)] for digit in f"{code:02}") for code in codes]


@pytest.mark.parametrize("name", ["MRN", "ticker", "name"])
def test_named_identifier_needs_no_codes_or_balance(rng, name):
    codes = np.arange(30).repeat(rng.geometric(0.15, 30))
    labels = rng.integers(10**6, 10**7, 30)[codes] if name == "MRN" else spell_codes(codes)
    table = as_table(pd.DataFrame({name: labels, "x": rng.normal(size=len(codes))}))
    assert (table.roles, table.names) == ({"subject": name}, ("x",))


def test_unknown_grouping_keeps_its_findings_and_causes_no_others(rng):
    codes, false_pairs = np.arange(30).repeat(rng.integers(2, 18, 30)), 0
    for _ in range(20):
        frame = pd.DataFrame(2 * rng.normal(size=(30, 3))[codes] + rng.normal(size=(len(codes), 3)))
        frame["orchard"] = spell_codes(codes)
        result = find_blocks(frame)
        assert result.design.startswith("Design: 30 groups ('orchard')")
        assert set(result.blocks[0].variables) == set(frame)
        false_pairs += bool(find_blocks(as_table(frame).select([0, 1, 2])).blocks)
    assert false_pairs <= 2
    assert table_gigr(frame[["orchard"]], frame[0]).p_value == 0.001


@pytest.mark.parametrize(
    ("name", "template", "count"), [("machine", "M{}", 4), ("variety", "V{}", 20)]
)
def test_balanced_factor_stays_a_variable(rng, name, template, count):
    codes = np.arange(count).repeat(12)
    response = 2 * rng.normal(size=count)[codes] + rng.normal(size=len(codes))
    result = find_blocks(pd.DataFrame({name: map(template.format, codes), "response": response}))
    assert [block.variables for block in result.blocks] == [(name, "response")]
    assert result.design == "Design: independent rows."


def test_category_with_one_row_per_year_names_subjects(rng):
    frame = pd.DataFrame(itertools.product("abcdefghijkl", range(2000, 2010)))
    frame = frame.set_axis(["country", "year"], axis=1).assign(x=rng.normal(size=120))
    assert as_table(frame).roles == {"subject": "country"}


def test_categories_counts_and_measurements_name_no_subjects(rng):
    codes = np.arange(600) % 20
    frame = pd.DataFrame(
        {
            "subject": rng.choice(["art", "biology", "history", "law", "music"], 600),
            "child": rng.poisson(1.5, 600),
            "region_id": rng.integers(1, 5, 600),
            "class": codes,
            "hour": np.arange(600) // 25,
            "pressure": (pressure := rng.permutation(600) % 30 + 1),
            "flow": pressure + rng.normal(size=600),
        }
    )
    assert as_table(frame).names == tuple(frame)
    by_class = frame[["class"]].assign(x=5 * rng.normal(size=20)[codes] + rng.normal(size=600))
    assert as_table(by_class).subjects is None


def test_options_override_the_identifier(panel):
    assert as_table(panel, columns=[0, 1]).roles == {"subject": "subject_id"}
    assert as_table(panel, exclude=["subject_id"]).subjects is None
    assert as_table(panel, categorical=["subject_id"]).subjects is None
    table = as_table(panel.assign(ward=np.arange(240) % 3), subject_column="ward")
    assert (table.subjects.max(), "ward" in table.skipped) == (2, True)


@pytest.mark.parametrize("name", ["Freq", "weight"])
def test_table_of_counts_equals_its_expansion(counts, name):
    expected = scan(counts.loc[counts.index.repeat(counts["Freq"])].drop(columns="Freq"))
    options = {} if name == "Freq" else {"count_column": name}
    result = scan(counts.rename(columns={"Freq": name}), **options)
    assert [pair.variables for pair in result.pairs] == [("sex", "survived")]
    assert (result.rows, result.pairs) == (expected.rows, expected.pairs)


def test_measured_counts_stay_a_variable(counts):
    assert "Freq" in scan(pd.concat([counts, counts.assign(Freq=counts["Freq"] + 1)])).variables
    assert "Freq" in scan(counts, target="Freq").variables


def test_response_named_count_is_not_expanded(rng):
    frame = pd.DataFrame(itertools.product("ABCDEF", range(1, 13)), columns=["spray", "block"])
    frame["count"] = rng.poisson(np.where(frame["spray"].isin([*"ABF"]), 15, 3))
    result = scan(frame)
    assert (result.rows, [pair.variables for pair in result.pairs]) == (72, [("spray", "count")])
    assert "If count is the number of cases in a row, give it as the count column." in result.notes


def test_ordered_levels_equal_integers(rng):
    levels = ["none", "low", "mid", "high", "extreme"]
    latent = rng.normal(size=(200, 1)) + rng.normal(size=(200, 3))
    integers = pd.DataFrame(latent.round().clip(-2, 2).astype(int) + 2)
    text = integers.map(levels.__getitem__)
    ordered = text.astype(pd.CategoricalDtype(levels, ordered=True))
    table = as_table(text, ordinal=dict.fromkeys(text, levels))
    assert find_blocks(ordered) == find_blocks(table) == find_blocks(integers)
    assert table.to_frame().to_numpy().tolist() == text.to_numpy().tolist()
    assert table.encode_rows(text[:5]).values.tolist() == integers[:5].to_numpy().tolist()
    assert as_table(ordered, categorical=[0]).categorical.tolist() == [True, False, False]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"subject_column": "dek"}, "did you mean 'deck'"),
        ({"time_column": "deck"}, "time_column: expected dates or numbers"),
        ({"count_column": "deck"}, "count_column: expected integers from 0"),
        ({"count_column": "huge"}, "count_column: expected 1 to 10,000,000 cases"),
        ({"count_column": "Freq", "time_column": "Freq"}, "a different column for each role"),
        ({"ordinal": {"deck": ["crew", "first"]}}, r"expected one of .*, got 'second'"),
        ({"ordinal": {"sex": "fm"}}, "expected a list of distinct levels"),
        ({"ordinal": {"sex": ["f", "m"]}, "categorical": ["sex"]}, "both ordinal and categorical"),
    ],
)
def test_invalid_roles_raise(counts, options, message):
    with pytest.raises(InputError, match=message):
        as_table(counts.assign(huge=10**12), **options)
