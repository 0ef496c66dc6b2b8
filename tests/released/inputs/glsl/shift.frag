#include "scale.inc"
uniform sampler2D image;
varying vec2 uv;
void main() {
    gl_FragColor = texture2D(image, uv * SCALE) * vec4(TAPS, FAST, 1, 1);
}
