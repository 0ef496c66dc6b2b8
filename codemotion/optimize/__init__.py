"""The optimizer, above the languages and the passes. Start at `steps.py`.

As an attribute, `codemotion.optimize` is the public function. So import from these modules with
`from codemotion.optimize.steps import ...`, never with a plain `import`.
"""
