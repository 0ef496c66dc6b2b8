"""The register machine that the assembly languages share: registers of four lanes, x y z w.

`arb`, `nv` and `d3d9` read text into an `AssemblyProgram`, and give it an `AssemblyDialect`.
`lowering.py` turns that into the value graph, and `rewriting/` turns a plan back into text; both
use `analysis/` and `passes/`. `interpreter/` and `symbolic/` judge the result without them.
"""
