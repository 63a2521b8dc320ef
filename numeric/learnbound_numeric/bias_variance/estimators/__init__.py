"""Bias and variance of any object with `fit` and `predict`.

A `simulation` draws new data sets, and tests on a `mesh`. The `bootstrap` does `resampling` of the caller's data, after
a test of its `validity`. Both are an `experiment`, which fits the estimator in `rounds` with `seeding`, or in batches
if it is `linear`, and scores the predictions by one of the `losses`. `reliability` detects heavy tails.
"""
