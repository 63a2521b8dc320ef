"""`learnbound bias-variance` and the bias-variance plots."""

import json

import numpy as np
import pytest
from sklearn.dummy import DummyRegressor
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from command_line import run_learnbound
from learnbound.plots.bias_variance import plot_bias_variance, plot_fits, plot_learning_curve

SINE_COMMAND = "bias-variance --target 'sin(pi*x)'"


@pytest.mark.parametrize(
    ("options", "expected_components"),
    [
        ("--model b --n 2 --noise 1/2", "0.5 0.375 0.25 1.125"),
        ("--model ax+b --n 2", "0.206716840218 1.67628239505 0 1.88299923526"),
        ("--model ax+b --n 2 --digits 4", "0.2067 1.676 0 1.883"),
        ("--model ax^2 --n 2", "0.500000000000 inf 0 inf"),
        ("--model ax+b --n 2 --noise 0.1", "undefined undefined 0.01 inf"),
    ],
)
def test_json_output(options, expected_components):
    fields = json.loads(run_learnbound(f"{SINE_COMMAND} {options} --json").stdout)
    assert [fields[name] for name in ("bias", "variance", "noise", "expected_error")] == expected_components.split()
    assert fields["method"]
    assert fields["training_size"] == "2"


@pytest.mark.parametrize(
    "options",
    [
        "--model ax+b --n 1",
        "--model poly:100000 --n 2",
        "--model b --n 2 --plot a.txt",
        "--model b --n 2 --picture ridge",
    ],
)
def test_invalid_input_exits_2_with_one_line(options):
    result = run_learnbound(f"{SINE_COMMAND} {options}")
    assert (result.status, result.stdout, result.stderr.count("\n")) == (2, "", 1)


@pytest.mark.parametrize("plot_type", ["fits", "learning-curve", "degree", "ridge"])
def test_plots_are_saved(plot_type, tmp_path):
    assert (
        run_learnbound(f"{SINE_COMMAND} --model ax --n 2 --plot {tmp_path}/a.png --picture {plot_type} --json").status
        == 0
    )
    assert (tmp_path / "a.png").read_bytes().startswith(b"\x89PNG")


def get_curves(axes):
    """Return the x and y arrays of each line in `axes`, by label."""
    return {line.get_label(): line.get_xydata().T for line in axes.get_lines()}


def test_plot_fits_draws_the_mean_hypothesis_and_target():
    x, mean = get_curves(plot_fits("sin(pi*x)", "a*x + b", 2))[r"mean hypothesis $\bar{g}$"]
    assert mean == pytest.approx(0.775929174099576 * x)
    assert len(plot_fits("sin(pi*x)", "a*x^2 + b", 2).get_lines()) == 51  # The fits and the target, but no mean
    x, target = get_curves(plot_fits("x^2", DecisionTreeRegressor(), 5, rounds=20))["target $f$"]
    assert target == pytest.approx(x**2)


def test_jupyter_can_display_the_returned_axes():
    assert plot_fits("x", "b", 2)._repr_png_().startswith(b"\x89PNG")


def test_plot_fits_with_string_labels():
    axes = plot_fits(lambda x: np.where(x > 0, "yes", "no"), DecisionTreeClassifier(), 5, rounds=5)
    assert {label.get_text() for label in axes.get_yticklabels()} == {"yes", "no"}


def test_learning_curve_matches_the_closed_form():
    plotted, n = get_curves(plot_learning_curve("x", "a*x", [2, 3, 10], x="normal(0,1)", noise=1)), np.array([3, 10])
    assert plotted["infinite"][0].tolist() == [2]
    assert plotted[r"$E_\mathrm{out}$"][1, 1:] == pytest.approx(1 + 1 / (n - 2))
    assert plotted[r"$E_\mathrm{in}$"][1, 1:] == pytest.approx(1 - 1 / n)


def test_the_learning_curve_of_an_estimator():
    """The mean of n labels leaves (n - 1)/n of their variance, which is 1/3 + 1."""
    plotted = get_curves(plot_learning_curve("x", DummyRegressor(), [2, 20], noise=1, rounds=300))
    assert plotted[r"$E_\mathrm{in}$"][1] == pytest.approx([2 / 3, 19 / 15], abs=0.15)


def test_y_axis_includes_a_zero_component():
    low, high = plot_bias_variance("x^2", 3, degrees=[0, 1, 2]).get_ylim()
    assert low <= 0 < 1 / 3 < high


def test_plot_against_degree_and_ridge():
    assert get_curves(plot_bias_variance("sin(pi*x)", 2, degrees=[0, 1]))["variance"][1] == pytest.approx(
        [0.25, 1.6762824]
    )
    assert get_curves(plot_bias_variance("sin(pi*x)", 2, model="ax+b", ridges=[0.1, 1]))["bias"][1, 0] == pytest.approx(
        0.2309699
    )
    with pytest.raises(ValueError, match="either degrees"):
        plot_bias_variance("x", 2)
