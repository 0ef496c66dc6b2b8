"""Counts what a shader pair uses of the resources that a target limits."""
