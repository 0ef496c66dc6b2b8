!!ARBfp1.0
TEMP uv;
MUL uv, fragment.texcoord[0], program.local[0];
TEX result.color, uv, texture[0], 2D;
END
