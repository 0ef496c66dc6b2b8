"""The C preprocessor, which also records the source text behind every token."""
