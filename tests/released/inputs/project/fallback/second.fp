!!ARBfp1.0
TEMP uv;
ADD uv, fragment.texcoord[5], {0.25, 0.125};
TEX result.color, uv, texture[0], 2D;
END
