"""Small shaders in the form that RetroArch loads."""


def shader(color, declarations="", vertex="", head=""):
    """`color` is an expression. `vertex` declares attributes, and may assign `other` from one."""
    attributes, _, statement = vertex.partition("|")
    return f"""{head}
varying vec2 uv, other;
#if defined(VERTEX)
attribute vec4 VertexCoord, TexCoord;
uniform mat4 MVPMatrix;
{attributes}
void main() {{ gl_Position = MVPMatrix * VertexCoord; uv = other = TexCoord.xy; {statement} }}
#elif defined(FRAGMENT)
uniform sampler2D Texture;
uniform vec2 TextureSize, InputSize, OutputSize;
uniform int FrameCount;
{declarations}
void main() {{ gl_FragColor = {color}; }}
#endif
"""


COPY = shader("texture2D(Texture, uv)")
GAIN = shader(
    "GAIN * texture2D(Texture, uv)",
    "uniform float GAIN;",
    head='#pragma parameter GAIN "The author\'s gain" 0.5 0.0 1.0 0.25',
)
