"""Upper bounds on E_out. Floats and default output are rounded up, so they are never below a bound's true value."""
