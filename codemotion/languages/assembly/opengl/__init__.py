"""The syntax that ARB and NV programs share."""
