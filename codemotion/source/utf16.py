"""Recognizes UTF-16, which some editors save and no driver loads."""

from codecs import BOM_UTF16_BE, BOM_UTF16_LE

_HEAD = 512  # bytes


def utf16_text(data: bytes) -> str | None:
    """With no byte-order mark, it is told by its ASCII characters, of which one byte is zero."""
    if data.startswith((BOM_UTF16_LE, BOM_UTF16_BE)):
        return data.decode("utf-16", "replace")
    head = data[:_HEAD]
    pairs = list(zip(head[::2], head[1::2], strict=False))
    little = sum(0 < first < 128 and not second for first, second in pairs)
    big = sum(0 < second < 128 and not first for first, second in pairs)
    if 4 * max(little, big) <= len(pairs) or 4 * min(little, big) > max(little, big):
        return None
    return data.decode("utf-16-le" if little > big else "utf-16-be", "replace")
