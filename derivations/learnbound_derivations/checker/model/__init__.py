"""The data that the checker's stages exchange: an obligation for each step, and its result."""
