"""`help()` of a public name is enough to use it."""

import dataclasses
import inspect
import re
from functools import partial

import numpy as np
import pytest

import entrospace

NAMES = [name for name in entrospace.__all__ if not name.startswith("_")]


def list_documented_names(thing):
    """The names that have an entry of their own, as in numpydoc's `name : type` or `a, b`."""
    entries = re.findall(r"^([*\w, ]+?)(?: : .*)?\n    \S", inspect.getdoc(thing) or "", re.M)
    return {name.strip(" *") for entry in entries for name in entry.split(",")}


@pytest.mark.parametrize("name", NAMES)
def test_docstring_describes_every_parameter_or_field(name):
    thing = getattr(entrospace, name)
    if dataclasses.is_dataclass(thing):
        names = {field.name for field in dataclasses.fields(thing)}
    else:
        names = set() if thing is entrospace.InputError else {*inspect.signature(thing).parameters}
    assert {name for name in names if not name.startswith("_")} - list_documented_names(
        thing
    ) == set()


@pytest.mark.parametrize("name", [n for n in NAMES if inspect.isfunction(getattr(entrospace, n))])
def test_function_docstring_has_returns_and_example(name):
    text = inspect.getdoc(getattr(entrospace, name))
    assert [part for part in ("Returns\n---", ">>> ") if part not in text] == []


SEEDED = [
    name
    for name in NAMES
    if name != "InputError"
    and "random_state" in inspect.signature(getattr(entrospace, name)).parameters
]


@pytest.mark.parametrize("seed", [-1, 0.5, "7"])
@pytest.mark.parametrize("name", SEEDED)
def test_invalid_random_state_is_rejected(name, seed):
    thing, data = getattr(entrospace, name), np.random.default_rng(0).normal(size=(40, 2))
    tables = {"subspace_clusters": [], "table_gigr": [data, data]}.get(name, [data])
    if inspect.isclass(thing):
        call = thing(random_state=seed).fit
    else:
        call = partial(thing, random_state=seed)
    with pytest.raises(entrospace.InputError, match=f"random_state must be .* not {seed!r}"):
        call(*tables)
