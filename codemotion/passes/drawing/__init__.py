"""Draws a graph on the local driver."""
