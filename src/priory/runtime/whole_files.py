"""Files are written whole or not at all."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import BinaryIO

FilePath = str | os.PathLike[str]


@contextmanager
def writing_whole(path: FilePath) -> Iterator[BinaryIO]:
    """Open a draft that takes the place of `path` only if the block ends without an error."""
    if os.path.exists(path) and not os.path.isfile(path):  # A device or pipe has no draft.
        with open(path, "wb") as device:
            yield device
        return
    target = os.path.realpath(path)
    draft = os.path.join(os.path.dirname(target), f".priory-{os.urandom(6).hex()}.part")
    try:
        with open(draft, "xb") as file:
            with suppress(FileNotFoundError):
                os.chmod(draft, os.stat(target).st_mode)
            yield file
        os.replace(draft, target)
    except OSError as fault:
        if fault.filename in (None, draft) and fault.errno:
            fault.filename = os.fspath(path)
        raise
    finally:
        with suppress(OSError):
            os.unlink(draft)
