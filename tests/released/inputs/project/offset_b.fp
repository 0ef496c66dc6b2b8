!!ARBfp1.0
TEMP uv;
ADD uv, fragment.texcoord[0], {0.5, 0.125};
TEX result.color, uv, texture[0], 2D;
END
