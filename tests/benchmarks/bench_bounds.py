"""Bounds and growth functions: the speed targets, then every call on small and large input."""

import tracemalloc

import numpy as np
import sympy as sp
from scipy.special import betaln, lambertw, logsumexp
from timing import create_python_call, measure_best_times, print_comparison, print_timing

import learnbound as lb

rng = np.random.default_rng()
SAMPLE_SIZE_ARGUMENTS = ("-m", "learnbound", "sample-size", "vc", "--epsilon", "0.05", "--delta", "0.05", "--d", "10")


def draw_arguments(size):
    """Return random arrays of shape `size` for n, d, epsilon and delta, by keyword."""
    return {
        "n": np.rint(10 ** rng.uniform(3, 9, size)),
        "d": np.rint(rng.uniform(1, 1000, size)),
        "epsilon": rng.uniform(0.01, 0.2, size),
        "delta": rng.uniform(0.001, 0.2, size),
    }


def omit_argument(name, arguments):
    """Return a copy of `arguments` without the key `name`."""
    return {key: value for key, value in arguments.items() if key != name}


def compute_epsilon_with_numpy(n, d, delta):
    """Return the VC bound's epsilon for the growth N^d, as a baseline."""
    return np.sqrt(8 / n * (np.log(4) + d * np.log(2 * n) - np.log(delta)))


def compute_sample_size_with_lambertw(d, epsilon, delta):
    """Return the VC bound's sample size for the growth N^d, as a baseline."""
    scale = 8 * d / epsilon**2
    return np.ceil(-scale * lambertw(-((delta / 4) ** (1 / d)) / (2 * scale), -1).real).astype(np.int64)


def compute_log_growth_with_logsumexp(sizes, dimensions):
    """Return the logarithm of Sauer's sum for each pair of `sizes` and `dimensions`, as a baseline."""

    def compute_log_sum(n, d):
        i = np.arange(d + 1)
        return logsumexp(-np.log1p(n) - betaln(n - i + 1, i + 1))

    return np.array([compute_log_sum(n, d) for n, d in zip(sizes, dimensions, strict=True)])


def benchmark_speed_targets():
    """Print the time of each call that has a speed target, against its baseline."""
    parameters = omit_argument("epsilon", draw_arguments(4_000_000))
    print_comparison(
        "epsilon, vc, power, 4e6 points: plain NumPy",
        lambda: lb.epsilon("vc", growth="power", **parameters),
        lambda: compute_epsilon_with_numpy(**parameters),
        target=2,
        rounds=15,
    )
    parameters = omit_argument("n", draw_arguments(1_000_000))
    print_comparison(
        "sample_size, vc, power, 1e6 points: scipy's lambertw",
        lambda: lb.sample_size("vc", growth="power", **parameters),
        lambda: compute_sample_size_with_lambertw(**parameters),
        target=5,
    )
    parameters = draw_arguments(100_000)
    print_comparison(
        "log_growth, sauer, 1e5 points: logsumexp of betaln",
        lambda: lb.log_growth(n=parameters["n"], d=parameters["d"]),
        lambda: compute_log_growth_with_logsumexp(parameters["n"], parameters["d"]),
        target=20,
        rounds=1,
    )
    parameters = omit_argument("n", parameters)
    print_comparison(
        "sample_size, vc, sauer, 1e5 points: the same with power",
        lambda: lb.sample_size("vc", **parameters),
        lambda: lb.sample_size("vc", growth="power", **parameters),
        target=1 / 30,
    )
    n, d, delta = sp.symbols("n d delta")
    lambdified = sp.lambdify((n, d, delta), sp.sqrt(8 / n * sp.log(4 * (2 * n) ** d / delta)), "numpy")
    print_comparison(
        "one epsilon, vc, power: a plain lambdify",
        lambda: lb.epsilon("vc", n=1000, d=10, delta=0.05, growth="power"),
        lambda: lambdified(1000.0, 10, 0.05),
        target=1 / 3,
        rounds=15,
    )
    imports = create_python_call("-c", "import sympy, numpy")
    print_comparison(
        "learnbound sample-size vc: import sympy, numpy",
        create_python_call(*SAMPLE_SIZE_ARGUMENTS),
        imports,
        target=1 / 2.5,
    )
    print_comparison(
        "learnbound --help: import sympy, numpy", create_python_call("-m", "learnbound", "--help"), imports, target=1
    )


def benchmark_memory_and_scaling():
    """Print the peak memory relative to the result, and the time per point on grids of increasing size."""
    for call, unknown in ((lb.epsilon, "epsilon"), (lb.delta, "delta"), (lb.sample_size, "n")):
        parameters = omit_argument(unknown, draw_arguments(1_000_000))
        call("vc", **parameters)
        tracemalloc.start()
        result = call("vc", **parameters)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        print(f"{call.__name__ + ', vc, sauer, 1e6 points: peak memory':64}{peak / result.nbytes:7.2f} x the result")
    d = draw_arguments(10_000)["d"]
    for rows in (100, 1000, 10_000):
        n = draw_arguments((rows, 1))["n"]
        (seconds,) = measure_best_times(lambda n=n: lb.epsilon("vc", n=n, d=d, delta=0.05, growth="power"), rounds=2)
        label = f"epsilon, vc, power, a grid of {rows * d.size:.0e} points"
        print(f"{label:64}{seconds / (rows * d.size) * 1e9:7.1f} ns a point")


def benchmark_all_functions():
    """Print the time of each public function and command for bounds, on scalar and array input."""
    scalar_arguments, array_arguments = {"n": 1000, "d": 10, "epsilon": 0.05, "delta": 0.05}, draw_arguments(100_000)
    calls = ((lb.epsilon, "epsilon"), (lb.delta, "delta"), (lb.log_delta, "delta"), (lb.sample_size, "n"))
    for bound in ("vc", "rademacher", "devroye"):
        for call, unknown in calls:
            for size, arguments in (("one point", scalar_arguments), ("1e5 points", array_arguments)):
                parameters = omit_argument(unknown, arguments)
                print_timing(
                    f"{call.__name__}, {bound}, sauer, {size}", lambda c=call, b=bound, g=parameters: c(b, **g)
                )
    print_timing("growth, n = 100, d = 3", lambda: lb.growth(n=100, d=3))
    print_timing("growth, n = 1e9, d = 1e5", lambda: lb.growth(n=10**9, d=10**5))
    print_timing("log_growth, n = 100, d = 3", lambda: lb.log_growth(n=100, d=3))
    print_timing("log_growth, n = 2e6, d = 1e6", lambda: lb.log_growth(n=2 * 10**6, d=10**6))
    for digits in (50, 10_000):
        print_timing(
            f"epsilon, vc, {digits} digits", lambda k=digits: lb.epsilon("vc", n=1000, d=10, delta=0.05, digits=k)
        )
    print_timing("sample_size, vc, epsilon = 1e-300", lambda: lb.sample_size("vc", d=10, epsilon=1e-300, delta=0.05))
    print_timing("cross_check, vc", lambda: lb.cross_check("vc", n=1000, d=10, delta=0.05))
    for command in (
        "epsilon vc --n 1000 --d 10 --delta 0.05",
        "delta vc --n 1e6 --d 10 --epsilon 0.05",
        "growth --n 100 --d 3",
    ):
        print_timing(f"learnbound {command}", create_python_call("-m", "learnbound", *command.split()))


def main():
    benchmark_speed_targets()
    benchmark_memory_and_scaling()
    benchmark_all_functions()
