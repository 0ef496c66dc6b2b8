"""A plain host that links and draws shaders, as an outside check on the product.

It shares no preprocessor, scene or rule of evidence with the product's judges. It borrows the
OpenGL context, and for assembly languages the loaders, which translate NV and Direct3D to GLSL.
"""
