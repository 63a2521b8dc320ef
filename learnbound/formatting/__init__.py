"""Results as tables, calculation steps, charts and files."""
