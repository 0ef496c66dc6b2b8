"""Which values the vertex stage may compute, and why the others may not."""
