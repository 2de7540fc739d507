"""Bytes to text, for files that people save in UTF-8, UTF-16 or Windows-1252."""

_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
NOT_TEXT = "is not text in UTF-8, UTF-16 or Windows-1252"


def find_encoding(data: bytes) -> str:
    """The codec for these bytes, which also reads and writes any byte-order mark.

    It raises `UnicodeError` if none fits.

    >>> find_encoding("Größe".encode("cp1252")), find_encoding("€".encode("utf-8-sig"))
    ('cp1252', 'utf_8_sig')
    """
    if data.isascii():  # Importing the library takes longer than answering a small question.
        return "utf_8"
    from charset_normalizer import from_bytes

    # Any threshold that can be reached rejects some text that is dense in signs such as € and ½.
    found = from_bytes(data, cp_isolation=_ENCODINGS, threshold=1e9, preemptive_behaviour=False)
    if (best := min(found, key=lambda fit: _ENCODINGS.index(fit.encoding), default=None)) is None:
        raise UnicodeError(NOT_TEXT)
    return "utf_8_sig" if best.encoding == "utf_8" and best.bom else best.encoding
