"""KL inversion: the p >= loss at which the divergence kl(loss || p) equals a level."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from flint import arb

from learnbound_derivations.catalogue.risks import Condition, errors, loss
from learnbound_derivations.catalogue.symbols import N
from learnbound_derivations.expressions.terms import Symbol, Term
from learnbound_derivations.intervals import use_precision
from learnbound_numeric.compiler.formula import Formula
from learnbound_numeric.compiler.roundoff import UNIT_ROUNDOFF
from learnbound_numeric.compiler.routine import Columns
from learnbound_numeric.inputs.values import Point
from learnbound_numeric.risk import log_odds
from learnbound_numeric.risk.guarantee import Guarantee, to_fmpq


class DivergenceInversion(Guarantee):
    """The upper bound p on E_out that solves kl(loss || p) = `level`."""

    max_value = 1

    def __init__(self, name: str, parameters: Sequence[Symbol], conditions: Sequence[Condition], level: Term) -> None:
        super().__init__(name, parameters, conditions)
        self.level = Formula(level, parameters)

    def _compute_unchecked_floats(self, columns: Columns) -> Any:
        """Return float64 upper bounds on p for `columns`, with NaN where Arb is needed."""
        columns_by_symbol = dict(zip(self.parameters, columns, strict=True))
        observed_loss = (
            columns_by_symbol[loss] if loss in columns_by_symbol else columns_by_symbol[errors] / columns_by_symbol[N]
        )
        level, error = self.level.routine.evaluate_with_errors(columns)
        return np.where(observed_loss == 1, 1.0, invert_divergence(observed_loss, level, error / abs(level)))

    def _compute_unchecked_ball(self, point: Point, bits: int) -> arb:
        """Return an enclosure of p at `point` with `bits` correct bits."""
        observed_loss = to_fmpq(point[loss]) if loss in point else to_fmpq(point[errors]) / to_fmpq(point[N])
        if observed_loss == 1:
            return arb(1)
        level = self.level.compute_ball(point, 2 * bits + 64)
        with use_precision(2 * bits + 128):
            return enclose_divergence_root(arb(observed_loss), arb(1 - observed_loss), level, bits)


def invert_divergence(loss: Any, level: Any, level_error: Any) -> Any:
    """Return a float64 upper bound on the p >= `loss` with kl(loss || p) = `level`; NaN if it is too inaccurate.

    p grows no faster than `level`, so it inherits at most `level_error`, the relative error of `level`.
    """
    loss_complement = 1 - loss
    # Below these limits float64 cannot distinguish p from the loss, and above them from 1.
    level = np.minimum(np.maximum(level, 1e-29 * loss * loss_complement), 50 * loss_complement)
    odds = log_odds.compute_upper_odds(loss, loss_complement, level)
    for _ in range(30):
        q = 1 / (1 + odds)
        gap = (odds * loss_complement - loss) * q
        step = (level - log_odds.compute_divergence(loss, loss_complement, gap, q)) / gap
        newton_error = step * step * (odds * q * q / gap)  # Twice the error after a Newton step
        odds = odds * np.exp(step)
        if not (newton_error > 4 * UNIT_ROUNDOFF).any():
            break
    q = 1 / (1 + odds)
    return log_odds.add_error_margin(
        odds * q, q, newton_error + (16 + 8 * level / gap) * UNIT_ROUNDOFF + level_error * level / gap
    )


def enclose_divergence_root(loss: arb, loss_complement: arb, level: arb, bits: int) -> arb:
    """Return the p >= `loss` with kl(loss || p) = `level`, to `bits` bits. `loss_complement` is 1 - loss."""
    if level > loss_complement * (bits + 2):  # 1 - p <= exp(-level/loss_complement)
        return arb(1, arb(2) ** -(bits + 2))

    def compute_excess(p: arb, q: arb, _: int) -> tuple[arb, arb]:
        if (gap := p * loss_complement - loss * q) < 0:
            return log_odds.EXCESS_BELOW_OBSERVED_LOSS
        return level - loss_complement * (gap / q).log1p() + (0 if loss.is_zero() else loss * (gap / loss).log1p()), gap

    return log_odds.to_probability(
        log_odds.enclose_root(compute_excess, log_odds.compute_upper_log_odds(loss, loss_complement, level), bits)
    )
