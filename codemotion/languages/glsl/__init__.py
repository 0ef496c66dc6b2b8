"""GLSL 1.10 to 3.30, and GLSL ES 1.00 and 3.00.

Terms used throughout this package:

- *configuration*: one way to compile one stage, that is a version and values for the macros.
- *unit*: the typed syntax tree of one stage in one configuration.
- *build*: a configuration of each stage, such that a host could link the two.
- *switch*: a `#define` in the file that a conditional tests, and that a user may edit.
- *flag*: a macro or switch that is only tested for on or off. Both values are analysed.
- *open macro*: any other tested macro, such as N in `#if N > 4`. It has too many values to try, so
  nothing may rely on it. Code that it can change is *open*, and what it could put there is
  *inactive*.
- *ordinary text*: text of the main file outside every macro's body.
- *stepped*: said of a value that reaches a step, such as `floor` or `<`.
"""
