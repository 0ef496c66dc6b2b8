"""The list of real shaders, and their checkouts. Both live outside the project."""

import csv
import os
from pathlib import Path
from unittest import SkipTest


def listed(dialect):
    """The list's rows for one language, each with its checkout as `folder`."""
    listing, root = os.getenv("CODEMOTION_SHADER_LIST"), os.getenv("CODEMOTION_REAL_SHADERS")
    if not (listing and root):
        raise SkipTest("real shaders need CODEMOTION_SHADER_LIST and CODEMOTION_REAL_SHADERS")
    with open(listing, encoding="utf-8", newline="") as file:
        rows = [row for row in csv.DictReader(file, delimiter="\t") if row["dialect"] == dialect]
    return [{**row, "folder": Path(root, row["repo"])} for row in rows]
