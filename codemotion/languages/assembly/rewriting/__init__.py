"""Turns a plan into new instructions, and those into edits of the original text."""
