"""What the `check` command reports: usage, and errors that a driver would give."""
