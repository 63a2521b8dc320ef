"""Methods that average a least-squares fit over all data sets.

Each works in an `orthonormal_frame`, which comes from the `projection` of the target on the model. If there is no
`closed_form`, an `estimate` is computed: by `quadrature` on `cells` for few points, by single integrals where the
problem is `separable`, and otherwise by `sampling`, with `importance_sampling` of the clustered data sets that dominate
a variance.
"""
