// The first pass of ../tube.glsl, split by hand.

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
uniform float GAMMA;
varying vec2 uv;

void main()
{
    gl_FragColor = vec4(pow(texture2D(Texture, uv).rgb, vec3(GAMMA)), 1.0);
}

#endif
