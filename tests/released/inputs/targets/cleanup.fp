!!ARBfp1.0
TEMP a;
TEX a, fragment.texcoord[0], texture[0], 2D;
MUL a, a, 0.5;
MUL a, a, 0.25;
MUL result.color, a, 3;
END
