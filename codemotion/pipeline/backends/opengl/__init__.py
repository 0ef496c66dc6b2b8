"""The two OpenGL back ends, which write their shaders in GLSL and in ARB assembly."""
