"""Proves that two pairs compute the same, knowing nothing of how one was made from the other.

A language describes each stage as a `SymbolicStage`. `linking.py` joins the two stages of a pair,
`numbering.py` sorts the values of both pairs into classes of equal ones, and `prover.py` compares
outputs, precisions and declarations. docs/verification.md says what a proof claims.
"""

from codemotion.proof.prover import ProofResult, ProofStatus, Prover
from codemotion.proof.stages import (
    DISCARD,
    CannotModelError,
    DeclaredInterface,
    PrecisionUse,
    SymbolicPair,
    SymbolicStage,
    VaryingLink,
)
from codemotion.proof.uploads import HostFormula

__all__ = [
    "DISCARD",
    "CannotModelError",
    "DeclaredInterface",
    "HostFormula",
    "PrecisionUse",
    "ProofResult",
    "ProofStatus",
    "Prover",
    "SymbolicPair",
    "SymbolicStage",
    "VaryingLink",
]
