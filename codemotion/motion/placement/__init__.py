"""Chooses the cheapest legal plan. Start at `search.py`.

The `*_options` modules and `interpolator_goals` state a `problem`, `solver` solves it with the
patterns from `lane_packing`, and `plan_builder` turns the solution into a `Plan`.
"""
