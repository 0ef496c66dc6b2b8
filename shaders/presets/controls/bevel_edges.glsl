// The first pass of ../bevel.glsl, split by hand: a corner in each channel.

#if defined(VERTEX)

attribute vec4 VertexCoord;
attribute vec4 TexCoord;
uniform mat4 MVPMatrix;
varying vec2 uv;

void main()
{
    gl_Position = MVPMatrix * VertexCoord;
    uv = TexCoord.xy;
}

#elif defined(FRAGMENT)

#ifdef GL_ES
precision mediump float;
#endif

uniform sampler2D Texture;
uniform vec2 TextureSize;
varying vec2 uv;

vec3 at(vec2 offset)
{
    return texture2D(Texture, uv + offset / TextureSize).rgb;
}

float contrast(vec3 a, vec3 b)
{
    return length((a - b) * vec3(0.55, 0.75, 0.35));
}

// 1 if an edge runs past the corner that faces this way, and otherwise 0.
float is_cut(vec2 way)
{
    vec2 x = vec2(way.x, 0.0), y = vec2(0.0, way.y);
    vec3 own = at(vec2(0.0)), beside = at(x), below = at(y), facing = at(x + y);
    float along = 4.0 * contrast(beside, below)
                + contrast(own, at(x - y)) + contrast(own, at(y - x))
                + contrast(facing, at(2.0 * x)) + contrast(facing, at(2.0 * y));
    float against = 4.0 * contrast(own, facing)
                  + contrast(beside, at(-y)) + contrast(below, at(-x))
                  + contrast(beside, at(2.0 * x + y)) + contrast(below, at(x + 2.0 * y));
    return float(along + 0.05 < against && min(contrast(own, beside), contrast(own, below)) > 0.05);
}

void main()
{
    gl_FragColor = vec4(is_cut(vec2(-1.0, -1.0)), is_cut(vec2(1.0, -1.0)),
                        is_cut(vec2(-1.0, 1.0)), is_cut(vec2(1.0, 1.0)));
}

#endif
