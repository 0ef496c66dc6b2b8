// The least that a preset can do, which bench/frame_times.py measures the others by.
varying vec2 at;
#if defined(VERTEX)
attribute vec4 VertexCoord, TexCoord;
uniform mat4 MVPMatrix;
void main() { gl_Position = MVPMatrix * VertexCoord; at = TexCoord.xy; }
#elif defined(FRAGMENT)
uniform sampler2D Texture;
void main() { gl_FragColor = texture2D(Texture, at); }
#endif
