"""Parses and type-checks preprocessed tokens into a `Unit`."""
