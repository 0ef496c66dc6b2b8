"""Compares the pictures of two pairs of programs, in NumPy, knowing nothing of their language."""

from codemotion.verify.arithmetic import Arithmetic, Values
from codemotion.verify.comparison import Comparison, Images, Mismatch, Sample
from codemotion.verify.conditions import Conditions, Formula, Lane, Parameter, Texels
from codemotion.verify.evidence import Evidence
from codemotion.verify.executable import (
    Addressing,
    Domain,
    Executable,
    Interface,
    Invocation,
    Kind,
    Linkage,
    Lookup,
    Pair,
    Port,
    Textures,
)
from codemotion.verify.judge import compare
from codemotion.verify.scene import Scene
from codemotion.verify.verdict import Verdict

__all__ = [
    "Addressing",
    "Arithmetic",
    "Comparison",
    "Conditions",
    "Domain",
    "Evidence",
    "Executable",
    "Formula",
    "Images",
    "Interface",
    "Invocation",
    "Kind",
    "Lane",
    "Linkage",
    "Lookup",
    "Mismatch",
    "Pair",
    "Parameter",
    "Port",
    "Sample",
    "Scene",
    "Texels",
    "Textures",
    "Values",
    "Verdict",
    "compare",
]
