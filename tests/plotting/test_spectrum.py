import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

from entrospace.plotting.spectrum import plot_spectrum
from entrospace.plotting.style import GREY, PALETTE


def get_bar_positions(ax):
    by_colour = {line.get_color(): np.unique(line.get_xdata()).tolist() for line in ax.lines[:-1]}
    return {colour: positions for colour, positions in by_colour.items() if positions}


def test_spectrum_orders_colours_by_cluster_median():
    ax = Figure().subplots()
    assert plot_spectrum([9, 1, 2, 5, np.nan, 8], ["a", "z", "z", None, "a", "a"], ax=ax) is ax
    assert get_bar_positions(ax) == {PALETTE[0]: [1, 2], PALETTE[1]: [8, 9], GREY: [5]}


def test_long_column_is_subsampled_and_density_peaks_at_mode():
    ax = plot_spectrum(np.random.default_rng(0).normal(7, 1, 200_000), ax=Figure().subplots())
    assert len(get_bar_positions(ax)[PALETTE[0]]) == 20_000
    positions, heights = ax.lines[-1].get_data()
    assert positions[heights.argmax()] == pytest.approx(7, abs=0.2)


@pytest.mark.parametrize(
    ("values", "labels", "cause"),
    [(np.eye(3), None, "one column"), ([1, 2], [0], "length"), ([np.nan], None, "finite value")],
)
def test_spectrum_rejects_invalid_input(values, labels, cause):
    with pytest.raises(ValueError, match=cause):
        plot_spectrum(values, labels, ax=Figure().subplots())


@pytest.mark.parametrize(
    ("values", "positions"),
    [
        (pd.to_datetime(["2024-01-01", "2024-01-04", None]), [0, 3]),
        (10**18 + np.array([0, 3]), [0, 3]),
        (np.ma.masked_equal([1, 2, -999], -999), [1, 2]),
        (pd.array([1, 2, None]), [1, 2]),
        ([1e300, 2e300], [1e300, 2e300]),
        ([1, 1 + 2**-52], [1, 1 + 2**-52]),
    ],
)
def test_spectrum_accepts_dates_missing_and_extreme_values(values, positions):
    assert get_bar_positions(plot_spectrum(values, ax=Figure().subplots())) == {
        PALETTE[0]: positions
    }
