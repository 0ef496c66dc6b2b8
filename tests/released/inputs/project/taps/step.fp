!!ARBfp1.0
TEMP a, b;
ADD b, fragment.texcoord[0], program.local[3];
TEX a, fragment.texcoord[0], texture[0], 2D;
TEX b, b, texture[0], 2D;
ADD result.color, a, b;
END
