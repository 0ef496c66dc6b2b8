"""GLSL pairs on a driver: their builds, what they read and write, loading, and probes."""
