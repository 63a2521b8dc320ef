"""An independent evaluation in mpmath, against which results are cross-checked."""
