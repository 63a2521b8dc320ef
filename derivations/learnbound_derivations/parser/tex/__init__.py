"""A TeX expansion engine with source positions. `reader.TexReader` is its entry point."""
