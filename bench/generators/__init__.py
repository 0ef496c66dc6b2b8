"""Writes shaders for benchmarks and tests: blurs of any size, and random pairs."""
