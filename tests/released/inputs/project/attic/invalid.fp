!!ARBfp1.0
MOV result.color, nothing;
END
