"""RetroArch's `.glslp` presets, and how its `gl` driver draws them.

The behaviour is that of RetroArch 1.14: gfx/video_shader_parse.c, gfx/drivers/gl2.c,
gfx/drivers_shader/shader_glsl.c and libretro-common/file/config_file.c.
"""

PROJECTION = (2, 0, 0, 0, 0, 2, 0, 0, 0, 0, -1, 0, -1, -1, 0, 1)  # MVPMatrix, from 0..1 to -1..1
