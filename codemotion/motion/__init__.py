"""Decides what moves. It sees values, sites and a target, and never a language.

`legality` says what may move, `algebra` finds other ways to compute a value, and `placement`
chooses the cheapest combination of them.
"""
