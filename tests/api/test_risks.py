"""`risk` through the Python API and the command line."""

import json
import math
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest

import learnbound as lb
from command_line import run_learnbound
from learnbound.api.risks import ghost_size, risk
from learnbound_derivations.catalogue.growth import find_growth
from learnbound_derivations.catalogue.risks import RISK_BOUNDS


def get_required_parameters(name, bound):
    """Return the keywords that the risk `bound` called `name` needs besides errors, n and delta."""
    if bound.has_growth:
        return {"d": 5}
    if name == "union":
        return {"hypotheses": 9}
    return {"kl": 2} if bound.scope.name == "posterior" else {}


REQUIRED_PARAMETERS = {name: get_required_parameters(name, bound) for name, bound in RISK_BOUNDS.items()}
MEAN_LOSS_BOUNDS = {"hoeffding", "union", "kl", "empirical-bernstein", "pac-bayes-kl", "mcallester"}


def test_hypergeometric_bound_is_tighter_than_vc():
    parameters = {"errors": 100, "n": 2000, "d": 50, "delta": 0.05}
    assert round(risk("vc", **parameters), 2) == 1.09
    assert round(risk("hypergeometric", **parameters), 2) == 0.29
    assert str(risk("hypergeometric", **parameters, ghost=6970, digits=9)) == "0.287517934"
    assert risk("hypergeometric", errors=[0, 2, 5], n=5, d=50, delta=0.05).tolist() == [1, 1, 1]


@pytest.mark.parametrize("bound", ["hoeffding", "union", "vc", "rademacher", "parrondo", "devroye"])
def test_a_bound_on_the_gap_gives_e_in_plus_epsilon(bound):
    parameters = {"n": [2, 40, 10**9], "delta": 0.05, **REQUIRED_PARAMETERS[bound]}
    expected = np.divide(2, parameters["n"]) + lb.epsilon(bound, **parameters)
    assert risk(bound, errors=2, **parameters) == pytest.approx(expected, rel=1e-13)


def test_one_sided():
    value = risk("hoeffding", loss=0.1, n=200, confidence=0.95, one_sided=True)
    assert value == pytest.approx(0.1 + math.sqrt(math.log(20) / 400), rel=1e-13)


@pytest.mark.parametrize("bound", RISK_BOUNDS)
def test_which_bounds_take_a_mean_loss(bound):
    parameters = {"n": 50, "delta": 0.05, **REQUIRED_PARAMETERS[bound]}
    variance = {"variance": Fraction(5 * 45, 50 * 49)} if bound == "empirical-bernstein" else {}
    if bound in MEAN_LOSS_BOUNDS:
        assert risk(bound, loss=0.1, **parameters, **variance) == pytest.approx(
            risk(bound, errors=5, **parameters, **variance)
        )
    else:
        with pytest.raises(ValueError, match="only for the 0-1 loss"):
            risk(bound, loss=0.1, **parameters)


@pytest.mark.parametrize("bound", RISK_BOUNDS)
def test_array_results_match_scalar_results(bound):
    errors, n, parameters = (
        pd.Series([0, 3, 20]),
        np.array([[20], [300]], np.float32),
        {"delta": 0.1, **REQUIRED_PARAMETERS[bound]},
    )
    scalar_results = [[risk(bound, errors=k, n=size, **parameters) for k in errors] for size in (20, 300)]
    assert risk(bound, errors=errors, n=n, **parameters) == pytest.approx(np.array(scalar_results), rel=1e-13)
    assert risk(bound, errors=[], n=20, **parameters).shape == risk(bound, errors=0, n=[], **parameters).shape == (0,)
    assert type(risk(bound, errors=np.array(3), n="20", **parameters)) is float
    with pytest.raises(ValueError, match="errors <= n, but errors = 21, n = 20"):
        risk(bound, errors=[1, 21], n=20, **parameters)


@pytest.mark.parametrize("growth", ["positive-rays", "two-sided-rays", "intervals", "intervals:3", "perceptron:2"])
@pytest.mark.parametrize("bound", ["vc", "devroye", "relative-deviation", "hypergeometric"])
def test_class_bound_is_at_most_the_bound_for_its_vc_dimension(bound, growth):
    parameters = {"errors": [0, 30], "n": 1000, "delta": 0.05} | ({"ghost": 5000} if bound == "hypergeometric" else {})
    by_dimension = risk(bound, **parameters, d=find_growth(growth).vc_dimension)
    assert (risk(bound, **parameters, growth=growth) <= by_dimension * (1 + 1e-13)).all()


def test_ghost_sizes_are_integers():
    sizes = ghost_size(n=[100, 1000], d=5, delta=0.05)
    assert sizes.dtype == np.int64
    assert sizes.tolist() == [ghost_size(n=100, d=5, delta=0.05), ghost_size(n=1000, break_point=6, confidence=0.95)]


@pytest.mark.parametrize(
    ("arguments", "expected_message"),
    [
        ("vc --errors 1 --n 10 --d 1 --growth power", "is a guarantee"),
        ("hypergeometric --errors 1 --n 10 --d 1 --growth power", "is a guarantee"),
        ("binomial --errors 1.5 --n 10", "whole"),
        ("binomial --errors 1000000000000000001 --n 1e18", "errors <= n"),
        ("binomial --errors 1 --n 10 --d 3", "takes no d"),
        ("binomial --errors 1 --n 10 --ghost 3", "takes no ghost"),
        ("binomial --errors 1 --n 10 --growth exp", "takes no growth"),
        ("binomial --errors 1 --n 1e2000", "up to 1e1000"),
        ("binomial --errors 1e6 --n 1e9 --digits 10000", "at most 2000 digits"),
        ("binomal --errors 1 --n 10", "did you mean 'binomial'"),
        ("kl --n 10", "either errors"),
        ("kl --errors 1 --loss 0.1 --n 10", "either errors"),
        ("kl --loss 1.1 --n 10", "loss = 1.1"),
        ("kl --loss 0.1 --n 10 --variance 0.01", "takes no variance"),
        ("empirical-bernstein --errors 0 --n 1", "n >= 2"),
        ("empirical-bernstein --loss 0.1 --n 100", "needs variance"),
        ("empirical-bernstein --loss 0.1 --n 100 --variance 0.3", "at most loss (1 - loss)"),
        ("empirical-bernstein --errors 10 --n 100 --variance 0.01", "no variance beside errors"),
        ("mcallester --loss 0.1 --n 7 --kl 1", "n >= 8"),
        ("pac-bayes-kl --loss 0.1 --n 70", "needs kl"),
        ("pac-bayes-kl --loss 0.1 --n 70 --kl -1", "kl = -1"),
        ("hypergeometric --errors 1 --n 10", "needs d"),
        ("hypergeometric --errors 1 --n 10 --d 1 --ghost 0", "ghost = 0"),
        ("hypergeometric --errors 1 --n 10 --d 1 --ghost 9 --anticipated 0.1", "anticipated serves only"),
        ("hypergeometric --errors 1 --n 1e999999 --d 1", "up to 1e1000"),
        ("vc --errors 1 --n 10 --d 1 --one-sided", "no one-sided form"),
    ],
)
def test_invalid_input_exits_2_with_one_line(arguments, expected_message):
    result = run_learnbound(f"risk {arguments} --delta 0.05")
    assert (result.status, result.stdout, result.stderr.count("\n")) == (2, "", 1)
    assert expected_message in result.stderr


@pytest.mark.parametrize("bound", RISK_BOUNDS)
@pytest.mark.parametrize("errors", [0, 7, 90])
def test_command_prints_steps_and_cross_check(bound, errors):
    flags = " ".join(f"--{name} {value}" for name, value in REQUIRED_PARAMETERS[bound].items())
    fields = json.loads(
        run_learnbound(f"risk {bound} --errors {errors} --n 90 --delta 5% {flags} --steps --json").stdout
    )
    precise = Fraction(str(risk(bound, errors=errors, n=90, delta=0.05, **REQUIRED_PARAMETERS[bound], digits=40)))
    assert -1e-39 <= Fraction(fields["value"]) / precise - 1 < 1e-16
    assert int(fields["cross_check"]["digits"]) >= 13
    assert fields["vacuous"] == (precise >= 1)
    assert fields["value"] in fields["steps"][-1]["latex"]


def test_risk_below_float_range_is_printed():
    assert run_learnbound("risk binomial --errors 0 --n 1e400 --delta 0.05").stdout.startswith(
        "E_out <= 2.995732273554e-400\n"
    )


@pytest.mark.parametrize(
    ("bound", "parameters", "n"),
    [
        ("consistent", {"hypotheses": 973, "epsilon": 0.1, "delta": 0.05}, math.ceil(10 * math.log(973 * 20))),
        ("blumer", {"d": 5, "epsilon": 0.1, "delta": 0.05}, math.ceil(400 * math.log2(130))),
        ("blumer", {"d": 1, "epsilon": 0.5, "delta": Fraction(1, 2**99)}, 800),  # Satisfied with equality
    ],
)
def test_sample_sizes_for_a_consistent_learner(bound, parameters, n):
    assert lb.sample_size(bound, **parameters) == n


@pytest.mark.parametrize("d", [1, 2, 10, 60])
def test_blumer_sample_size_satisfies_the_double_sample_bound(d):
    for epsilon in (0.99, 0.3, 1e-4):
        for delta in (0.99, 0.05, 1e-30):
            n = lb.sample_size("blumer", d=d, epsilon=epsilon, delta=delta)
            dichotomies = sum(math.comb(2 * n, i) for i in range(d + 1))
            assert math.log2(2 * dichotomies) - epsilon * n / 2 <= math.log2(delta)
