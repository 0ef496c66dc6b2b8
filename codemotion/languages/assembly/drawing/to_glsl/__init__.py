"""Assembly programs as GLSL 3.30, for the languages that a driver does not load.

It is written from the specifications and shares no formula with the interpreter or the optimizer,
so a picture drawn through it is a second opinion. It follows the source instruction by instruction
and leaves all optimization to the driver.

Direct3D's window conventions (the half-pixel shift, depth from 0 to w, the fixed fog stage) are
not reproduced: they act alike on an original and its rewrite.
"""
