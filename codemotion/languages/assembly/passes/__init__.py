"""Transformations of a list of instructions that change no used value."""
