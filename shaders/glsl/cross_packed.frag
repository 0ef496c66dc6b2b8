#version 100
// The maximum over a texel and its four neighbours. The coordinates are packed two to a varying,
// so half of them are dependent reads on the sgx target.
// The host sets `texel` to one texel's width and height.
precision highp float;
uniform highp sampler2D image;
varying vec2 uv;
varying vec4 row;
varying vec4 column;

void main()
{
    vec4 across = max(texture2D(image, row.xy), texture2D(image, row.zw));
    vec4 up = max(texture2D(image, column.xy), texture2D(image, column.zw));
    gl_FragColor = max(texture2D(image, uv), max(across, up));
}
