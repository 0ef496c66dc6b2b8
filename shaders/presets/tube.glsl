// A CRT: scanlines and an aperture grille, blended in linear light.

#pragma parameter GAMMA "Gamma of the tube" 2.4 1.8 2.8 0.1
#pragma parameter BEAM "Height of the beam" 0.3 0.2 0.6 0.02
#pragma parameter MASK "Depth of the mask" 0.25 0.0 0.6 0.05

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
uniform vec2 TextureSize, InputSize, OutputSize;
uniform float GAMMA, BEAM, MASK;
varying vec2 uv;

vec3 light(vec2 texel)
{
    vec3 signal = texture2D(Texture, texel / TextureSize).rgb;
    vec3 linear = pow(signal, vec3(GAMMA));
    return linear;
}

// A row of the source is a line on the tube. The spot that draws it is a Gaussian.
vec3 line(vec2 texel, vec4 spot)
{
    return spot.x * light(texel - vec2(1.0, 0.0)) + spot.y * light(texel)
         + spot.z * light(texel + vec2(1.0, 0.0)) + spot.w * light(texel + vec2(2.0, 0.0));
}

void main()
{
    vec2 position = uv * TextureSize - 0.5;
    vec2 texel = floor(position) + 0.5;
    vec2 phase = fract(position);

    vec4 across = phase.x + vec4(1.0, 0.0, -1.0, -2.0);
    vec4 spot = exp2(-3.0 * across * across);
    spot /= dot(spot, vec4(1.0));
    vec2 down = vec2(phase.y, 1.0 - phase.y) / BEAM;
    vec2 beam = exp2(-0.72 * down * down);
    vec3 sum = beam.x * line(texel, spot) + beam.y * line(texel + vec2(0.0, 1.0), spot);

    // Stripes of red, green and blue, one pixel wide.
    float column = uv.x * TextureSize.x / InputSize.x * OutputSize.x;
    vec3 stripes = step(2.0, mod(vec3(column) + vec3(2.0, 1.0, 0.0), 3.0));
    sum *= 1.4 * (1.0 - MASK + MASK * stripes);
    gl_FragColor = vec4(pow(sum, vec3(1.0 / 2.2)), 1.0);
}

#endif
