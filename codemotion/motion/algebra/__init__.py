"""Other ways to compute a value, equal to it over the reals."""
