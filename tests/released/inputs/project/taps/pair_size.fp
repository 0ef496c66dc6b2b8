!!ARBfp1.0
TEMP a, b;
ADD b, fragment.texcoord[0], {0.03125, 0};
TEX a, fragment.texcoord[0], texture[0], 2D;
TEX b, b, texture[0], 2D;
ADD result.color, a, b;
END
