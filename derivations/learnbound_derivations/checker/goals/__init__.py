"""An obligation as a goal for the kernel and the counterexample search, and its single-edit variants."""
