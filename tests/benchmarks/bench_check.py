"""`learnbound check` as a subprocess, on documents of 200 and 2000 distinct steps."""

import tempfile
from pathlib import Path

from timing import create_python_call, print_comparison, print_timing

SECTION = r"""
## Part K
We require the first line and solve for $N$.
\begin{align*}
K M e^{-2\epsilon^2 N} &\le \delta \\
-2\epsilon^2 N &\le \ln\frac{\delta}{K M} \\
N &\ge \frac{1}{2\epsilon^2} \ln\frac{K M}{\delta}
\end{align*}
Expanding,
$$(x + K)^2 - K^2 = x^2 + 2 \cdot K x = x(x + 2 \cdot K)$$
$$\ln\frac{K (2N)^{d_{VC}}}{\delta} = \ln K + d_{VC}\ln(2N) - \ln\delta$$
$$E[(X - K)^2] = \mathrm{Var}(X) + (E[X] - K)^2$$
$$\frac{\partial}{\partial a}\sum_{i=1}^N (a x_i - K)^2 = 2\sum_{i=1}^N x_i (a x_i - K)$$
$$\binom{N + K}{2} = \frac{(N + K)(N + K - 1)}{2}$$
Hoeffding's inequality gives
$$P[|\nu - \mu| > \epsilon] \le K e^{-2\epsilon^2 N}$$
"""


def create_check_call(directory, step_count):
    """Write a document of `step_count` steps in `directory`, and return a function that checks it in a subprocess."""
    path = Path(directory, f"{step_count}.md")
    path.write_text("".join(SECTION.replace("K", str(k + 2)) for k in range(step_count // 10)))
    return create_python_call("-m", "learnbound", "check", "--strict", str(path))


def main():
    with tempfile.TemporaryDirectory() as directory:
        print_timing("check, 10 steps", create_check_call(directory, 10), rounds=1)
        long_check, short_check = create_check_call(directory, 2000), create_check_call(directory, 200)
        print_comparison(
            "check, 2000 steps against 200 (which may take 10 s)", long_check, short_check, target=1 / 10, rounds=1
        )
