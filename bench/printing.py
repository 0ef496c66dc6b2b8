"""How benchmarks report: figures as Markdown on standard output, missed bars on standard error."""

import sys


def table(headings, rows):
    lines = [headings, ["---"] * len(headings), *rows]
    return "\n".join(f"| {' | '.join(map(str, line))} |" for line in lines)


def ratio(timing):
    return f"{timing.ratio:.2f} ({timing.low:.2f} to {timing.high:.2f})" if timing else "unchanged"


def report(parts, misses=()):
    """Prints tables and paragraphs, and exits: with 1 if a bar was missed."""
    print(*parts, sep="\n\n")
    sys.exit("\n".join(f"Missed: {miss}" for miss in misses) or 0)
