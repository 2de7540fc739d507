"""Frames out to a CSV, TSV, Excel or Parquet file, or to standard output, a block at a time."""

import codecs
import gzip
import io
import os
import sys
from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from itertools import chain
from tempfile import TemporaryDirectory
from typing import IO, Any

import polars as pl

from priory.data.cases import BLOCK_CELLS, Cases, TextStyle
from priory.data.spreadsheet_formulas import FORMULA, NUMBER, as_text
from priory.runtime.errors import DataError
from priory.runtime.whole_files import FilePath, writing_whole

_TEXT = ("", ".csv", ".txt", ".tsv", ".tab")
_WRITTEN_CELLS = 1_000_000


def write_frames(
    frames: Iterable[pl.DataFrame],
    path: FilePath | None = None,
    *,
    kept: Sequence[str] = (),
    like: Cases | None = None,
) -> None:
    """Write one or more Polars frames as one table. With no path, it goes to standard output.

    The first columns may be a user's own, with the headings `kept`, and are written as they are.
    No other heading or label is one that a spreadsheet runs as a formula. Text is in the dialect
    of the cases that it is `like`. The file is written whole or not at all, and a wrong suffix is
    refused before any frame is made.
    """
    like = like or Cases(())
    if path is None or path == "-":
        style = like.text_style()
        sys.stdout.flush()
        shown = style._replace(encoding="utf_8") if sys.stdout.isatty() else style
        _write_text(frames, sys.stdout.buffer, shown, kept)
        return
    name = os.fspath(path).lower()
    suffix = os.path.splitext(name.removesuffix(".gz"))[1]
    if suffix not in _TEXT and not name.endswith((".parquet", ".pq", ".xlsx")):
        raise DataError(
            f"{path} cannot be written. End its name with .csv, .tsv, .xlsx or .parquet."
        )
    with ExitStack() as stack:
        file: IO[bytes] = stack.enter_context(writing_whole(path))
        if name.endswith(".gz"):
            file = stack.enter_context(gzip.GzipFile("", "wb", 4, file, mtime=0))  # type: ignore[arg-type]
        if suffix in _TEXT:
            _write_text(frames, file, _style_for(suffix, like), kept)
        elif suffix == ".xlsx":
            from priory.data.workbooks import write_workbook

            write_workbook(map(_flat, frames), file, kept, like.decimal_marks)
        else:
            _write_parquet(frames, file)


def _style_for(suffix: str, like: Cases) -> TextStyle:
    """The dialect that came in, unless the suffix asks for another separator."""
    style = like.text_style()
    if suffix in (".tsv", ".tab"):
        return style._replace(separator="\t")
    if suffix == ".csv" and style.separator == "\t" and not like.file.lower().endswith(".csv"):
        return style._replace(separator=";" if style.has_decimal_commas else ",")
    return style


def beside(own: pl.DataFrame, kept: Sequence[str], results: pl.DataFrame) -> pl.DataFrame:
    """A block of a user's columns, whose headings are `kept`, and then the results."""
    if clash := next((name for name in results.columns if name in kept), None):
        raise DataError(
            f"The input already has a column {clash}, which the results would repeat. "
            "Rename or remove it.",
            column=clash,
        )
    names = _distinct_names([*results.columns, *kept])[results.width :]
    renamed = [column.alias(name) for column, name in zip(own.get_columns(), names, strict=True)]
    return pl.DataFrame(renamed + results.get_columns())


def _write_text(
    frames: Iterable[pl.DataFrame], file: IO[bytes], style: TextStyle, kept: Sequence[str]
) -> None:
    encoder = None
    for number, frame in enumerate(frames):
        added = frame.get_columns()[len(kept) :]
        parts = frame.with_columns(map(_harmless, added)).iter_slices(
            _WRITTEN_CELLS // frame.width + 1
        )
        if number == 0:
            _flat(frame)
            headings = [name or None for name in (*kept, *(as_text(c.name) for c in added))]
            parts = chain([pl.DataFrame([headings], orient="row")], parts)
            if style.encoding != "utf_8":
                encoder = codecs.getincrementalencoder(_able_to_hold(added, style.encoding))()
        for part in parts:
            text = io.BytesIO()  # Python writes it, so that a full disk is an ordinary OSError.
            part.write_csv(
                text,
                include_header=False,
                separator=style.separator,
                line_terminator=style.line_end,
                decimal_comma=style.has_decimal_commas,
            )
            file.write(encoder.encode(text.getvalue().decode()) if encoder else text.getbuffer())


def _able_to_hold(columns: Sequence[pl.Series], encoding: str) -> str:
    """The encoding or, if it lacks a letter of the results, the UTF-8 that Excel recognises."""
    labels = (c.dtype.categories.to_list() for c in columns if isinstance(c.dtype, pl.Enum))
    text = "".join(chain((column.name for column in columns), *labels))
    return encoding if text.encode(encoding, "replace").decode(encoding) == text else "utf_8_sig"


def _harmless(column: pl.Series) -> pl.Series:
    dtype = column.dtype
    if isinstance(dtype, pl.Enum):
        if all(as_text(label) == label for label in dtype.categories.to_list()):
            return column
    elif dtype not in (pl.String, pl.Categorical):
        return column
    text = column.cast(pl.String)
    is_formula = text.str.contains(FORMULA) & ~text.str.contains(NUMBER)
    return ("'" + text).zip_with(is_formula, text).alias(column.name)


def _flat(frame: pl.DataFrame) -> pl.DataFrame:
    for name, dtype in frame.schema.items():
        if dtype.is_nested() or dtype in (pl.Binary, pl.Duration, pl.Object):
            raise DataError(
                f"The column {name} holds {dtype}, which a text file or a sheet cannot. "
                "Write to a .parquet file.",
                column=name,
            )
    return frame


def _write_parquet(frames: Iterable[pl.DataFrame], file: IO[bytes]) -> None:
    """Polars cannot add to a Parquet file, so blocks wait on disk and are then joined."""
    with TemporaryDirectory(prefix="priory-") as folder:
        parts = []
        for number, frame in enumerate(frames):
            parts.append(os.path.join(folder, f"{number}.arrow"))
            with open(parts[-1], "wb") as part, _Sink(part) as sink:
                frame.write_ipc(sink, compression="lz4")
        rows = BLOCK_CELLS // (frame.width + 4) + 1
        with _Sink(file) as sink:
            pl.scan_ipc(parts, glob=False).sink_parquet(sink, row_group_size=rows)


class _Sink:
    """A file for Polars to write to. A full disk then raises the system's own error."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self._fault: OSError | None = None

    def write(self, data: bytes) -> int:
        try:
            return self._file.write(data)
        except OSError as fault:
            self._fault = fault
            raise

    def flush(self) -> None:
        """Closing the file does this."""

    def __enter__(self) -> Any:
        return self

    def __exit__(self, *_: object) -> None:
        if self._fault:
            raise self._fault


def _distinct_names(headings: Sequence[str]) -> list[str]:
    names: dict[str, None] = {}
    for position, heading in enumerate(headings):
        name = heading
        while name in names:
            name = f"{name}_{position}"
        names[name] = None
    return list(names)
