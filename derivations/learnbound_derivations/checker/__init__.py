"""The document checker.

`pipeline` analyzes a document with the help of `prose` and `symbol_table`, and builds an `Obligation` for each
relation. A worker process checks each one: `semantics` resolves its notation, `goals` makes a `Goal` of it, and
`strategies` try to prove it, match it to a theorem or refute it with `counterexamples`. `report` formats the results.
"""
