"""Plots that use Matplotlib's object-oriented API, so they need no display and change no global state."""
