"""Derivations, each in a new process so that no cache applies, against `sympy.solve` where that finds a solution."""

from timing import create_python_call, print_comparison, print_timing

SYMPY_SOLVE_SCRIPT = """
from sympy import *
N, d, epsilon, delta = symbols("N d epsilon delta", positive=True)
print(solve({}))
"""


def main():
    print_comparison(
        "derive vc-sample-size, against sympy.solve",
        create_python_call("-m", "learnbound", "derive", "vc-sample-size", "--growth", "power", "--d", "10"),
        create_python_call("-c", SYMPY_SOLVE_SCRIPT.format("4 * (2 * N)**10 * exp(-N / 3200) - Rational(1, 20), N")),
        rounds=1,
    )
    for name in ("vc-epsilon", "bias-variance", "sauer", "vc", "growth-polynomial --d 200"):
        print_timing(
            f"derive {name}, whole process", create_python_call("-m", "learnbound", "derive", *name.split()), rounds=1
        )
