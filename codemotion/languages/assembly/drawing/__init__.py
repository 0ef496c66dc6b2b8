"""Assembly pairs on a driver: what they read and write, and their translation to GLSL."""
