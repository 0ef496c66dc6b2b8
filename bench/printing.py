"""How benchmarks report: figures and missed bars as Markdown, so that a record keeps both."""

import sys


def table(headings, rows):
    lines = [headings, ["---"] * len(headings), *rows]
    return "\n".join(f"| {' | '.join(map(str, line))} |" for line in lines)


def ratio(timing):
    return f"{timing.ratio:.2f} ({timing.low:.2f} to {timing.high:.2f})" if timing else "unchanged"


def report(parts, misses=()):
    """Prints tables and paragraphs, and exits: with 1 if a bar was missed."""
    missed = [f"Missed: {miss}" for miss in misses]
    print(*parts, *missed, sep="\n\n")
    sys.exit(int(bool(missed)))
