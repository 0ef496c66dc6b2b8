!!ARBfp1.0
# Each rule that changes how programs are counted applies to one of these lines.
TEMP a, b, unused;
ADD unused, fragment.color, 1;
TEX a, fragment.texcoord[0].zwzw, texture[0], 2D;
MUL b, a, fragment.fogcoord.x;
ADD result.color, b, fragment.position;
END
