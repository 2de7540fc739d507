import csv
import gzip
import io

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import priory as pr
from priory.core.variable import Variable
from priory.data.csv import cells as text_rows
from priory.data.source import open_cases
from tests.data.reading import encode, first_numbers

VARIABLES = [Variable("Sky", ["sun", "rain"]), Variable("Gear", [1, 2, 3])]
CLEAN = "id,Sky,Gear\n1,sun,2\n2,,3\n3,rain,\n"


@pytest.fixture(params=[1, 7, None], ids=["line blocks", "small blocks", "one block"])
def save(request, tmp_path, monkeypatch):
    """Write a file, which is then read in blocks of several sizes."""
    if request.param:
        monkeypatch.setattr(text_rows, "_FIRST_CHARACTERS", request.param)
        monkeypatch.setattr(text_rows, "_BLOCK_CHARACTERS", request.param)

    def write(text, name="cases.csv"):
        (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return tmp_path / name

    return write


def cells_of(cases):
    return [[c or "" for c in row] for block in cases.blocks() for row in block.frame.rows()]


SAVED = {
    "clean": CLEAN,
    "mark": "\ufeff" + CLEAN,
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "padding": CLEAN.replace(",", " , "),
    "capitals": CLEAN.upper(),
    "no last line end": CLEAN.strip(),
    "empty lines": "\n" + CLEAN.replace("\n", "\n\n  \n"),
    "empty crlf lines": CLEAN.replace("\n", "\r\n\r\n"),
    "title": "Cases in March\n\n" + CLEAN,
    "padded title": "Cases,,\n,,\n" + CLEAN,
    "title that is a name": "Sky\n" + CLEAN,
    "title with commas": "Cases, March, north, all\n" + CLEAN.replace(",", ";"),
    "wide title": "Cases, March, north\n" + CLEAN,
    "separator line": "sep=;\n" + CLEAN.replace(",", ";"),
    "spare separators": CLEAN.replace("\n", ",,\n"),
    "spare separators in rows": "id,Sky,Gear\n1,sun,2,\n2,,3,\n3,rain,,\n",
    "short rows": "id,Sky,Gear\n1,sun,2\n2,,3\n3,rain\n",
    "quotes": 'id,"Sky",Gear\n"a\n\n""b"",","sun",2\n2,"",3\n3,rain,""\n',
    "padded quotes": 'id, "Sky", "Gear"\n"1,1", "sun" , 2\n2, , 3\n3, "rain",\n',
    "inches": 'id,Sky,Gear\n5" nail,sun,2\n2,,3\n3" nail,rain,\n',
    "unnamed index": CLEAN.removeprefix("id"),
}


@pytest.mark.parametrize("text", SAVED.values(), ids=SAVED)
def test_a_file_reads_the_same_however_it_was_saved(save, text):
    assert encode(save(text), VARIABLES).codes.tolist() == [[0, -1, 1], [1, 2, -1]]


def test_a_compressed_file(save):
    path = save(gzip.compress(CLEAN.encode()), "cases[1].csv.gz")
    assert encode(path, VARIABLES).codes.tolist() == [[0, -1, 1], [1, 2, -1]]


@pytest.mark.parametrize("title", ["", "Readings\n", "Readings, March\n\n"])
@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_an_empty_row_in_one_column_is_a_case(save, title, end):
    path = save(f"{title}Sky\nsun\n\n\n\nrain\n\nsun\n\n\n".replace("\n", end))
    assert encode(path, VARIABLES).codes.tolist() == [[0, -1, -1, -1, 1, -1, 0]]


def test_empty_cells_are_cases_except_at_the_end(save):
    assert encode(save('Sky\n""\nsun\n""\n'), VARIABLES).codes.tolist() == [[-1, 0]]
    assert encode(save("Sky,Gear\n,\nsun,1\n,\n , \n\n,\n"), VARIABLES).codes.shape == (2, 2)


def test_empty_lines_are_steps_on_request_and_empty_cells_always_are(save):
    path = save("Sky,Gear\nsun,1\n\n,\nrain,2\n\n")
    assert encode(path, VARIABLES).codes[0].tolist() == [0, -1, 1]
    steps = open_cases(path, keep_empty_rows=True)
    assert encode(steps, VARIABLES).codes[0].tolist() == [0, -1, -1, 1]


def test_a_header_alone_is_no_cases(save):
    assert encode(save("Sky,Gear"), VARIABLES).codes.shape == (2, 0)


def test_a_row_of_states_is_not_taken_for_the_header(save):
    variables = [Variable(name, ["a", "b", "c"]) for name in "ABC"]
    assert encode(save("id,A,note\n1,b,c\n2,a,\n"), variables).codes.tolist() == [[1, 0]]


@pytest.mark.parametrize(
    ("text", "row", "message"),
    [
        ("Title\n\nSky,Gear\nsun,1\n\nrian,2\n", 6, "column Sky.*'rain'"),
        ("Sky,Gear\nsun,1\nsun,1,2\nsun,1\n", 3, "3 cells"),
        ('Sky,note\nsun,a\nsun,"b\nrain,c\n', 3, "not properly closed"),
        ('Sky,note\nsun,"b\nrain,"c"\nsun,d\n', 2, "not properly closed"),
        ('Sky,note\nsun,"b', 2, "not properly closed"),
    ],
)
def test_a_fault_is_placed_by_its_spreadsheet_row(save, text, row, message):
    with pytest.raises(pr.DataError, match=f"cases.csv, row {row}.*{message}") as refusal:
        encode(save(text), VARIABLES)
    assert refusal.value.row == row


@pytest.mark.parametrize(
    ("content", "name", "message"),
    [
        (b"", "a.csv", "empty"),
        (CLEAN.encode("utf-16-le"), "a.csv", "UTF-8"),
        (CLEAN.encode() + b"\x81\x8d,sun,1\n", "a.csv", "Windows-1252"),
        (CLEAN.encode(), "a.xlsx", "cannot be read as a workbook"),
        (gzip.compress(CLEAN.encode(), mtime=0)[:-9], "a.csv.gz", "cannot be read"),
        (CLEAN.encode(), "a.parquet", "cannot be read as Parquet"),
    ],
)
def test_a_file_that_cannot_be_read_says_why(save, content, name, message):
    with pytest.raises(pr.DataError, match=message):
        encode(save(content, name), VARIABLES)


@pytest.mark.parametrize(
    "text", ["x;y\n1,500;1\n2,250;1\n", "x\n1,5\n2,25\n", "Run 4\n\nx,y\n1.5,1\n2.25,1\n"]
)
def test_numbers_in_a_file(save, text):
    assert first_numbers(save(text)).tolist() == [1.5, 2.25]


@settings(max_examples=150, deadline=None, derandomize=True)
@given(
    rows=st.lists(st.lists(st.text('ab,;\t"\n\r é', max_size=4), min_size=2, max_size=2)),
    separator=st.sampled_from(",;\t"),
    size=st.sampled_from([1, 10, 1000]),
)
def test_what_the_csv_module_writes_is_read_back(tmp_path_factory, rows, separator, size):
    text, rows = io.StringIO(newline=""), [row for row in rows if "".join(row).strip()]
    csv.writer(text, delimiter=separator).writerows([["Sky", "Gear"], *rows])
    path = tmp_path_factory.getbasetemp() / "written.csv"
    path.write_bytes(text.getvalue().encode())
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(text_rows, "_FIRST_CHARACTERS", size)
        assert cells_of(open_cases(path, expected=["Sky", "Gear"])) == rows


@pytest.mark.parametrize("table", ["id,John\n1,true\n2,false\n", "John\ntrue\nfalse\n"])
@pytest.mark.parametrize("form", ["```csv\n{}```\n", "Here:\n\n```\n{}\n``` \n\n", "{}```"])
def test_markdown_fences_are_not_cases(tmp_path, table, form):
    (path := tmp_path / "cases.csv").write_text(form.format(table))
    assert len(pr.example("burglary").predict(path, "Alarm")) == 2


def test_text_below_a_closing_fence_is_refused(tmp_path):
    (path := tmp_path / "cases.csv").write_text("```\nid,John\n1,true\n```\n\nThat is all.\n")
    with pytest.raises(pr.DataError, match="row 6: there is text below"):
        pr.example("burglary").predict(path, "Alarm")


def test_a_fence_inside_a_quoted_cell_is_text(tmp_path):
    (path := tmp_path / "cases.csv").write_text('note,John\n"a\n```\nb",true\n```,false\n')
    assert len(pr.example("burglary").predict(path, "Alarm")) == 2
