!!ARBfp1.0
TEMP a, b;
MAD b, program.local[3], {1, 0, 0, 0}, fragment.texcoord[0];
TEX a, fragment.texcoord[0], texture[0], 2D;
TEX b, b, texture[0], 2D;
ADD result.color, a, b;
END
