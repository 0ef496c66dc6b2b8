"""Finds the code that open macros could change, so that nothing relies on it."""
