"""Facts about a list of instructions, for the optimizer. The interpreter and the proof use none."""
