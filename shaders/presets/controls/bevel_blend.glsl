// The second pass of ../bevel.glsl, split by hand.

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

uniform sampler2D Texture, OrigTexture;
uniform vec2 TextureSize, InputSize, OutputSize;
varying vec2 uv;

vec3 at(vec2 offset)
{
    return texture2D(OrigTexture, uv + offset / TextureSize).rgb;
}

void main()
{
    vec4 cuts = texture2D(Texture, uv);

    // Only the nearest corner can cover this pixel. Its edge is smoothed over one pixel.
    vec2 phase = fract(uv * TextureSize) - 0.5;
    vec2 side = step(0.0, phase);
    float cut = mix(mix(cuts.x, cuts.y, side.x), mix(cuts.z, cuts.w, side.x), side.y);
    float depth = (abs(phase.x) + abs(phase.y) - 0.5) * OutputSize.y / InputSize.y;
    vec2 way = 2.0 * side - 1.0;
    vec3 outside = 0.5 * (at(vec2(way.x, 0.0)) + at(vec2(0.0, way.y)));
    gl_FragColor = vec4(mix(at(vec2(0.0)), outside, cut * clamp(depth + 0.5, 0.0, 1.0)), 1.0);
}

#endif
