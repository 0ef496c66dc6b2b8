"""How much text the readers take. Each limit is far above real use, and is checked early."""

from codemotion.source.diagnostics import ShaderError
from codemotion.source.text import Source, Span

MAX_FILE_LENGTH = 8 * 2**20  # characters
MAX_STATEMENTS = 100_000  # instructions and declarations of one program
MAX_ARRAY_ELEMENTS = 32_768  # over all the arrays of one program
MAX_NUMBER_LENGTH = 400  # characters; enough for any double that C's "%f" prints
MAX_HOST_NESTING = 500  # levels of a host language's syntax; what lies deeper is not looked at

# GLSL
MAX_TOKENS = 200_000  # in a file, and in all the steps of expanding one configuration's macros
MAX_MACRO_DEPTH = 64  # invocations within the bodies and arguments of others
MAX_INCLUDE_DEPTH = 16
MAX_INCLUDES = 256  # directives followed in one configuration
MAX_NESTING = 190  # statements and expressions within one another; a call counts as two levels
MAX_CHAIN_LENGTH = 1000  # operators in a run such as a + b + c, which counts as one level
MAX_INLINED_NESTING = 4000  # nodes within one another, with each call replaced by its function
MAX_STRUCT_DEPTH = 16  # structs and arrays within one another
MAX_TYPE_SIZE = 4 * MAX_ARRAY_ELEMENTS  # scalars in one array or struct
MAX_CONFIGURATIONS = 64  # of one stage; a shader with more is read, but not in all of them
# Past these a shader is still valid, but stays as it is, or its loop stays a loop.
MAX_TRACED_VALUES = 400_000  # scalars computed in one build, with calls inlined and loops unrolled
MAX_UNROLLED_ITERATIONS = 256  # of one loop, for analysis
MAX_WRITTEN_ITERATIONS = 64  # of one loop, written out in the text


def check_file_length(source: Source) -> None:
    if len(source.text) > MAX_FILE_LENGTH:
        message = f"the file is longer than the limit of {MAX_FILE_LENGTH:,} characters"
        raise ShaderError.at(message, source, Span(0, 0))
