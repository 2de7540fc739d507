"""Models to files and back. The format comes from the suffix."""

import os
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from importlib import import_module
from typing import Any

import numpy as np

from priory.core.findings import Likelihood
from priory.core.numbers import read_number
from priory.core.variable import Variable
from priory.formats.contents import Annotations, ModelFile, joined
from priory.runtime.errors import FormatError, PrioryError
from priory.runtime.whole_files import FilePath, writing_whole
from priory.runtime.wording import listing

# Each module may have `read(file)`, `read_annotations(file)` and `write(model, annotations)`.
_MODULES = {
    ".toml": "native.toml_syntax",
    ".json": "native.json_syntax",
    ".bif": "bif",
    ".xml": "xmlbif",
    ".bifxml": "xmlbif",
    ".xmlbif": "xmlbif",
    ".net": "hugin",
    ".oobn": "hugin",
    ".xdsl": "xdsl",
    ".dne": "netica",
    ".dnet": "netica",
    ".dsc": "dsc",
    ".uai": "uai",
    ".evid": "evid",
}

MOST_EXPANDED = 10**9
"""How many bytes a gzipped file may expand to."""

_KEPT_WHILE_MEASURING = 10**8  # A longer file is unpacked twice, so that a refusal costs no memory.


def load(path: FilePath, *, memory: bool = False, normalise: bool = False) -> Any:
    """The model in a file, of whichever kind it holds. Findings stored with it are not applied.

    Args:
        path: Its suffix gives the format, and `.gz` may follow.
        memory: Let the decisions in a file from Hugin remember what they have no arc from.
        normalise: Scale each row of probabilities to sum to 1, however far it is from that.
    """
    # Absurd numbers may overflow when rows are summed. They are refused, so no warning is due.
    with _naming(path), np.errstate(over="ignore", invalid="ignore"):
        read = format_function(path, "read", "read models from")
        return read(ModelFile(bytes_of(path), os.fspath(path), memory, normalise))


def load_evidence(path: FilePath) -> dict[str, Any]:
    """The findings stored in the model file or `.evid` file at `path`, ready for `given`.

    For a UAI model they are those of the `.evid` file beside it.
    """
    return annotations_of(path).findings


def save(model: object, path: FilePath, *, numbered: bool = False) -> None:
    """Write a model whole, or refuse and say what the format cannot hold.

    Args:
        model: A network, or a model over time.
        path: Its suffix gives the format, and `.gz` may follow. A file that is there is replaced.
        numbered: Put 0, 1, ... in place of a network's names and states, as UAI files need.
    """
    save_annotated(model, Annotations(), path, numbered)


def convert(
    source: FilePath, target: FilePath, *, numbered: bool, model_only: bool, **options: bool
) -> None:
    """Load with these options and save, with the findings and notes that the source stores."""
    model, annotations = load(source, **options), Annotations()
    if not model_only and (suffix_of(source) != ".uai" or os.path.exists(_evid_beside(source))):
        try:
            annotations = fitted_to(model, annotations_of(source))
        except PrioryError as fault:
            message = f"{fault.args[0]} Or pass --model-only to leave findings and notes behind."
            file, line = getattr(fault, "file", source), getattr(fault, "line", None)
            raise FormatError(message, file, line) from None
    save_annotated(model, annotations, target, numbered)


def annotations_of(path: FilePath) -> Annotations:
    """The findings and notes that a file holds beside its model."""
    if suffix_of(path) == ".uai":
        path = _evid_beside(path)
    with _naming(path):
        read = format_function(path, "read_annotations", "read findings from")
        annotations: Annotations = read(ModelFile(bytes_of(path), os.fspath(path)))
    return annotations


def _evid_beside(path: FilePath) -> str:
    stem = os.fspath(path)[: -3 if _is_gzipped(path) else None]
    beside = [f"{stem}.evid", f"{os.path.splitext(stem)[0]}.evid"]
    return next(filter(os.path.exists, beside), beside[0])


def fitted_to(model: Any, annotations: Annotations) -> Annotations:
    """Findings as the model spells them. A note on what is no node joins the model's own."""
    nodes = set(getattr(getattr(model, "graph", model), "variables", ()))
    findings: dict[str, Any] = {}
    for name, value in annotations.findings.items():
        if name not in nodes:
            raise FormatError(f"There is a finding on {name}, which is not a variable. Remove it.")
        if not (states := model.states(name)):
            findings[name] = float(read_number(value, f"The finding on {name}"))
            continue
        variable = Variable(name, states)
        is_state = not isinstance(value, Likelihood)
        findings[name] = variable.states[variable.index(value)] if is_state else value
    notes = annotations.notes
    loose = [f"{name}: {note}" for name, note in notes.items() if name not in nodes]
    kept = {name: note for name, note in notes.items() if name in nodes}
    return Annotations(findings, kept, joined(annotations.note, *loose))


def save_annotated(model: Any, annotations: Annotations, path: FilePath, numbered: bool) -> None:
    """Write a model with its findings and notes, whole or not at all."""
    with _naming(path), ExitStack() as files:
        write = format_function(path, "write", "write models to")
        findings = annotations.findings
        if numbered:
            from priory.formats.uai import number_findings, number_labels

            model, findings = number_labels(model), number_findings(model, findings)
            annotations = Annotations(findings)
        chunks = map(str.encode, write(model, annotations))
        file = files.enter_context(writing_whole(path))
        file.writelines(_compressed(chunks) if _is_gzipped(path) else chunks)
        if findings and suffix_of(path) == ".uai":
            from priory.formats.evid import evidence_text

            file.flush()
            text = evidence_text(findings)
            files.enter_context(writing_whole(_evid_beside(path))).write(text.encode())


@contextmanager
def _naming(path: FilePath) -> Iterator[None]:
    """Turn every refusal into a `FormatError` that names the file."""
    try:
        yield
    except FormatError as fault:
        fault.file = fault.file or path
        raise
    except PrioryError as fault:
        raise FormatError(str(fault), path) from None
    except UnicodeEncodeError:
        raise FormatError("A name or title is not valid Unicode text. Change it.", path) from None
    except OSError as fault:
        raise FormatError(f"{fault.strerror or fault}.", path) from fault


def _is_gzipped(path: FilePath) -> bool:
    return os.fspath(path).lower().endswith(".gz")


def suffix_of(path: FilePath) -> str:
    """The suffix that says a file's format, under any `.gz`."""
    if not isinstance(path, str | os.PathLike):
        raise FormatError(f"Give the path of a file, not a {type(path).__name__}.")
    return os.path.splitext(os.fspath(path).lower().removesuffix(".gz"))[1]


def format_function(path: FilePath, name: str, action: str) -> Any:
    """The function of that name in the module of a file's format."""

    def find(suffix: str) -> Any:
        return getattr(import_module(f"priory.formats.{_MODULES[suffix]}"), name, None)

    if suffix_of(path) in _MODULES and (function := find(suffix_of(path))):
        return function
    suffixes = listing([suffix for suffix in _MODULES if find(suffix)], len(_MODULES))
    raise FormatError(f"priory can {action} files whose names end in {suffixes}; .gz may follow.")


def bytes_of(path: FilePath) -> bytes:
    """A file's contents, expanded if they are gzipped."""
    with open(path, "rb") as file:
        data = file.read()
    return _expanded(data) if _is_gzipped(path) else data


def _expanded(data: bytes) -> bytes:
    import gzip
    import io
    import zlib

    chunks, size = [], 0
    try:
        with gzip.open(io.BytesIO(data)) as file:
            while chunk := file.read(1 << 20):
                size += len(chunk)
                _check_expanded(size)
                if size <= _KEPT_WHILE_MEASURING:
                    chunks.append(chunk)
            if size > _KEPT_WHILE_MEASURING:
                file.seek(0)
                return file.read(size)
    except (EOFError, zlib.error, gzip.BadGzipFile) as fault:
        raise FormatError(f"This is not a whole gzip file: {fault}.") from None
    return b"".join(chunks)


def _compressed(chunks: Iterable[bytes]) -> Iterator[bytes]:
    import zlib

    compressor, size = zlib.compressobj(wbits=31), 0  # 31 asks for a gzip header.
    for chunk in chunks:
        size += len(chunk)
        _check_expanded(size)
        yield compressor.compress(chunk)
    yield compressor.flush()


def _check_expanded(size: int) -> None:
    if size > MOST_EXPANDED:
        raise FormatError(
            f"A gzipped file may expand to at most {MOST_EXPANDED:,} bytes. Use it uncompressed."
        )
