"""Bytecode as a source: its text is a listing, and an edited listing assembles back to bytes.

Everything else in the optimizer, and every report, sees only the listing. A comment block appears
there as one line that holds its place, and its bytes are put back untouched.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from codemotion.languages.d3d9.constant_table import variables_in_block
from codemotion.languages.d3d9.decoding import BytecodeError, Decoder
from codemotion.languages.d3d9.encoding import END_TOKEN, encode, pack
from codemotion.languages.d3d9.parsing import ParsedShader, parse
from codemotion.languages.d3d9.statements import spell_statement
from codemotion.source import ShaderError, Source

_BLOCK = re.compile(r"^// Comment block ([0-9]+):", re.MULTILINE)


@dataclass(frozen=True)
class Disassembly(Source):
    data: bytes = field(default=b"", repr=False)
    blocks: tuple[bytes, ...] = field(default=(), repr=False, compare=False)
    # For each line, where its tokens start. The last is that of whatever follows the end token.
    offsets: tuple[int, ...] = field(default=(), repr=False, compare=False)
    fault: str = ""  # why the listing stops early

    def encode(self, text: str) -> bytes:
        return self.data if text == self.text else self.assemble(parse(Source(text), 0), text)

    def assemble(self, shader: ParsedShader, text: str = "") -> bytes:
        """`text` is what `shader` was parsed from, if not this listing."""
        places = _BLOCK.finditer(text or self.text)
        data = assemble(shader, {match.start(): self.blocks[int(match[1])] for match in places})
        is_own = data[:4] == self.data[:4]  # not so for a new vertex shader made for this one
        return data + self.data[self.offsets[-1] :] * is_own

    def with_offset(self, error: ShaderError) -> ShaderError:
        """A complaint about a line of the listing, with its place in the bytecode."""
        offset = self.offsets[min(error.line, len(self.offsets)) - 1]
        message = f"the bytecode is invalid at byte {offset}: {error.message}"
        return ShaderError(replace(error.diagnostic, message=message))


def assemble(shader: ParsedShader, blocks: Mapping[int, bytes]) -> bytes:
    pieces = {each.span.start: encode(each, shader.profile) for each in shader.statements}
    pieces |= blocks
    body = b"".join(pieces[start] for start in sorted(pieces))
    return pack(shader.profile.token) + body + pack(END_TOKEN)


def has_instructions(data: bytes, shader: ParsedShader) -> bool:
    """Whether the bytecode is the shader's, but for comment blocks."""
    try:
        decoder = Decoder(data)
        found = [
            encode(c, decoder.profile) for _, c in decoder.pieces() if not isinstance(c, bytes)
        ]
    except BytecodeError:
        return False
    listed = [encode(each, shader.profile) for each in shader.statements]
    return decoder.profile is shader.profile and found == listed


def with_instructions(data: bytes, shader: ParsedShader) -> bytes:
    """The shader's bytecode, after the comment blocks of `data`."""
    blocks = (content for _, content in Decoder(data).pieces() if isinstance(content, bytes))
    return assemble(shader, {-1: b"".join(blocks)})


def disassemble(data: bytes, name: str) -> Disassembly:
    """Never raises: damage ends the listing, and is reported when the listing is read."""
    lines: list[tuple[int, str]] = []
    blocks: list[bytes] = []
    try:
        decoder = Decoder(data)
        lines.append((0, decoder.profile.name))
        for offset, content in decoder.pieces():
            if isinstance(content, bytes):
                lines += ((offset, line) for line in _describe(content, len(blocks), offset))
                blocks.append(content)
            else:
                lines.append((offset, spell_statement(content)))
        end, fault = decoder.offset, ""
    except BytecodeError as error:
        end, fault = error.offset, str(error)
        lines = lines or [(0, "vs_1_1" if data[2] == 0xFE else "ps_1_1")]  # still tells the stage
        lines.append((end, f"// {data[end : end + 16].hex(' ') or 'The file ends here.'}"))
    text = "".join(f"{line}\n" for _, line in lines)
    return Disassembly(text, name, data, tuple(blocks), (*(at for at, _ in lines), end), fault)


def _describe(block: bytes, number: int, offset: int) -> list[str]:
    tag = f"{block[4:8].decode()}, " if re.fullmatch(b"[A-Z]{4}", block[4:8]) else ""
    try:
        variables = list(map(str, variables_in_block(block)))
    except ValueError:
        raise BytecodeError(offset, "the constant table points outside itself") from None
    return [f"// Comment block {number}: {tag}{len(block) - 4} bytes", *variables]
