"""The shaders that benchmarks and tests run on: the gallery, and real ones from outside."""
