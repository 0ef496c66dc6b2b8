"""Motion to an earlier pass: what depends only on texels is computed once for each texel.

`coordinates` says which texel a lookup returns, and `rates` which values therefore have the texel
rate. `curves` places functions of one texel and `packing` functions of a neighbourhood, both at
the `prices` of a target. `storage` says which formats can hold the result.
"""
