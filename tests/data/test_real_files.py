"""Files as people and spreadsheets save them give what a clean file gives."""

import gzip
import zipfile

import numpy as np
import polars as pl
import pytest
import xlsxwriter
from click.testing import CliRunner
from hypothesis import given, settings
from hypothesis import strategies as st

import priory as pr
from priory.cli.predict import predict
from priory.data.numeric import column_numbers
from priory.data.source import open_cases

HEADER = ["Größe", "Price", "Sold"]
ROWS = [[["groß", "klein"][i % 2], 990.5 + 7.25 * i, ["yes", "no"][i % 3 > 0]] for i in range(30)]


def lines(rows, separator=",", number=str):
    spelled = ([number(c) if isinstance(c, float) else c for c in row] for row in rows)
    return "".join(separator.join(row) + "\n" for row in spelled)


def german(number):
    return f"{number:,.2f}".translate(str.maketrans(",.", ".,"))


CLEAN = lines([HEADER, *ROWS])
TOTAL = sum(row[1] for row in ROWS)
SAVED = {
    "Windows-1252": CLEAN.encode("cp1252"),
    "UTF-16": lines([HEADER, *ROWS], "\t").replace("\n", "\r\n").encode("utf-16"),
    "big-endian": b"\xfe\xff" + CLEAN.encode("utf-16-be"),
    "German": lines([HEADER, *ROWS], ";", german).encode("utf-8-sig"),
    "spaces": lines([HEADER, *ROWS], ";", lambda x: german(x).replace(".", "\u202f")).encode(),
    "dollars": lines([HEADER, *ROWS], ",", '"${:,.2f}"'.format).encode(),
    "two returns": CLEAN.replace("\n", "\r\r\n").encode(),
    "sep line": ("sep=;\n" + lines([HEADER, *ROWS], ";")).encode(),
    "groups": ("Product,,Result\n" + CLEAN).encode(),
    "units": lines([HEADER, ["", "EUR", ""], *ROWS]).encode(),
    "dashes": lines([HEADER, ["-", "-", "-"], *ROWS]).encode(),
    "total": (CLEAN + f"Total,{TOTAL},\n").encode(),
    "note": (CLEAN + "\nSource: the till\n,,\n").encode(),
    "empty cells": (CLEAN + ",,\n" * 5).encode(),
}


@pytest.fixture
def clean(tmp_path):
    (path := tmp_path / "clean.csv").write_text(CLEAN, encoding="utf-8")
    return path


def assert_reads_as_clean(path, clean, **options):
    expected, net = pr.learn(clean), pr.learn(path, **options)
    assert (net, net.score) == (expected, pytest.approx(expected.score, rel=1e-12))
    assert net.predict(path, "Sold", **options).equals(net.predict(clean, "Sold"))


def workbook(path, **sheets):
    with xlsxwriter.Workbook(path) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for number, row in enumerate(rows):
                sheet.write_row(number, 0, row)
    return path


def numbers(tmp_path, text, **options):
    (path := tmp_path / "numbers.csv").write_text(text, encoding="utf-8")
    cases = open_cases(path, **options)
    return np.concatenate([column_numbers(cases, block, 0) for block in cases.blocks()]).tolist()


@pytest.mark.slow
@pytest.mark.parametrize("form", SAVED)
@pytest.mark.parametrize("block", [7, 10**6])
def test_a_saved_file_reads_as_the_clean_one(tmp_path, clean, monkeypatch, form, block):
    monkeypatch.setattr("priory.data.csv.reading._BYTES_AT_ONCE", block * 6)
    monkeypatch.setattr("priory.data.csv.cells._FIRST_CHARACTERS", block * 20)
    (path := tmp_path / "saved.csv").write_bytes(SAVED[form])
    assert_reads_as_clean(path, clean)


def test_the_first_accent_may_come_late(tmp_path):
    text = "x,y\n" + "plain,1\n" * 100_000 + "café,2\n"
    (path := tmp_path / "late.csv.gz").write_bytes(gzip.compress(text.encode("cp1252")))
    assert pr.fit(pr.Graph([("x", "y")]), path).states("x") == ("café", "plain")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a;b\n990;9,9\n1.000;10,2\n", [990, 1000]),
        ("a;b\n1,000;10.1\n5;3\n", [1000, 5]),
        ("a;b\n1.200;1\n0.800;2\n", [1.2, 0.8]),
        ("a;b\n1.200;1\n" + "800;2\n" * 99 + "800;2,5\n", [1200] + [800] * 100),
        ("a\tb\n1.000\t10,2\n", [1000]),
        ('a,b\n"1,000",10.1\n', [1000]),
        ("a,b\n1.000,2\n", [1]),
        ('a,b\n"3,600.0",1\n"3.600,0",1\n"3 600,0",1\n3\'600,1\n', [3600] * 4),
        ("a,b\n$7.25,1\n-$2,1\n\u22123,1\n１２,1\n", [7.25, -2, -3, 12]),
    ],
)
def test_numbers_are_settled_by_other_cells(tmp_path, text, expected):
    assert numbers(tmp_path, text) == expected


@pytest.mark.parametrize("text", ["a;b\n1.200;x\n800;y\n", 'a,b\n1.200,"1,2"\n800,3\n'])
def test_a_doubtful_number_is_refused_until_the_mark_is_named(tmp_path, text):
    with pytest.raises(pr.DataError, match=r"row 2, column a: '1\.200'.*decimal="):
        numbers(tmp_path, text)
    assert numbers(tmp_path, text, decimal=",") == [1200, 800]
    assert numbers(tmp_path, text, decimal=".") == [1.2, 800]


@settings(max_examples=60, deadline=None, derandomize=True)
@given(
    st.lists(st.integers(-(10**9), 10**9), min_size=1, max_size=5),
    st.sampled_from([",.", ".,", " ,", " .", "'."]),
    st.sampled_from([1, 300]),
)
def test_any_convention_gives_the_same_numbers(tmp_path_factory, cents, marks, copies):
    values = [(cent + copy) / 100 for cent in cents for copy in range(copies)]
    spelled = (f"{value:,.2f}".translate(str.maketrans(",.", marks)) for value in values)
    text = "a;b\n" + "".join(f"{cell};x\n" for cell in spelled)
    assert numbers(tmp_path_factory.getbasetemp(), text) == values


def test_few_numbers_are_the_same_states_however_they_are_spelled(tmp_path):
    (path := tmp_path / "doses.csv").write_text("dose;n\n1,5;1.000\n1.000;2\n2;2\n")
    net = pr.fit(pr.Graph(variables=["dose"]), path, weights="n")
    assert dict(net.query("dose")) == {"1.5": 1000 / 1004, 2: 2 / 1004, 1000: 2 / 1004}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a,b\nwidth,height\n1,2\n2,1\n1,1\n", "row 2 has words"),
        ("a,b\nx,u\ny,v\nTotal,2\n", "row 4 starts with 'Total'"),
        ("a,b,c\nx,1,5\ny,2,6\nTotal,,4\n", "row 4 starts with 'Total'"),
        ("a,b\n" + "".join(f"${i}.5,1\n" for i in range(20)) + "€3,2\n", "mixes currencies"),
    ],
)
def test_what_may_be_no_case_is_refused(tmp_path, text, message):
    (path := tmp_path / "doubtful.csv").write_text(text, encoding="utf-8")
    with pytest.raises(pr.DataError, match=message):
        pr.learn(path)


def test_total_may_be_a_state(tmp_path):
    (path := tmp_path / "claims.csv").write_text("Loss,Cars\nPart,1\nNone,2\nTotal,1\n")
    assert pr.learn(path).states("Loss") == ("None", "Part", "Total")


def test_a_workbook_reads_as_the_clean_file(tmp_path, clean):
    rows = [["Sales"], [], HEADER, *ROWS[:9], [], *ROWS[9:], ["Total", TOTAL]]
    path = workbook(tmp_path / "sales.xlsx", Notes=[["Read me"], ["first"]], Data=rows)
    assert_reads_as_clean(path, clean)
    assert "Row 35 sums up the others, so it is not read." in pr.learn(path).fit_report.notes


def test_like_sheets_need_a_choice(tmp_path, clean):
    path = workbook(tmp_path / "years.xlsx", Old=[HEADER, *ROWS[:3]], New=[HEADER, *ROWS])
    with pytest.raises(pr.DataError, match=r"sheet=.*'Old', 'New'"):
        pr.learn(path)
    for sheet in ("new", 1):
        assert_reads_as_clean(path, clean, sheet=sheet)


def test_a_workbook_keeps_every_digit(tmp_path):
    cells = [1.234567890123e-12, "NA", 12345.6789012345, "2,5"]
    cases = open_cases(workbook(tmp_path / "small.xlsx", A=[["x", "y"], *([c, 1] for c in cells)]))
    found = column_numbers(cases, next(cases.blocks()), 0)
    np.testing.assert_array_equal(found, [cells[0], np.nan, cells[2], 2.5])


def test_a_stray_cell_far_away_is_refused_before_it_fills_memory(tmp_path):
    with xlsxwriter.Workbook(path := tmp_path / "stray.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_column(0, 0, ["x", 1])
        sheet.write(1_000_000, 16_000, "oops")
    with pytest.raises(pr.TooLarge, match="stray cells"):
        pr.learn(path)


def test_a_folder_of_parquet_files_is_one_table(tmp_path, clean):
    frame = pl.read_csv(clean)
    (folder := tmp_path / "parts").mkdir()
    (folder / "_SUCCESS").touch()
    for number, part in enumerate(frame.iter_slices(2)):
        part.write_parquet(folder / f"part.{number}.parquet")
    assert_reads_as_clean(folder, clean)
    frame.write_parquet(tmp_path / "hive", partition_by="Sold")
    assert pr.learn(tmp_path / "hive") == pr.learn(clean)


def run_predict(tmp_path, net, *arguments):
    pr.save(net, tmp_path / "net.toml")
    result = CliRunner().invoke(predict, [str(tmp_path / "net.toml"), *map(str, arguments)])
    assert result.exit_code == 0, result.exception
    return result


@pytest.mark.parametrize("encoding", ["utf-8-sig", "cp1252", "utf-16"])
def test_results_go_out_in_the_dialect_that_came_in(tmp_path, encoding):
    net = pr.BayesNet({"Größe": {"groß": 0.5, "klein": 0.5}, "Sold": 0.25})
    (path := tmp_path / "in.csv").write_bytes("Größe;Price\r\ngroß;7,25\r\n".encode(encoding))
    run_predict(tmp_path, net, path, "-t", "Sold", "-o", out := tmp_path / "out.csv")
    expected = "Größe;Price;Sold=True;Sold=False;log_likelihood\r\ngroß;7,25;0,25;0,75;-0,693"
    assert out.read_bytes().startswith(expected.encode(encoding))


def test_results_that_the_encoding_cannot_hold_go_out_in_utf8(tmp_path):
    net = pr.BayesNet({"Größe": 0.5, "Age": {"≥ 65": 0.25, "< 65": 0.75}})
    (path := tmp_path / "in.csv").write_bytes("Größe\ntrue\n".encode("cp1252"))
    run_predict(tmp_path, net, path, "-t", "Age", "-o", out := tmp_path / "out.csv")
    assert out.read_bytes().startswith("Größe,Age=≥ 65".encode("utf-8-sig"))


def test_text_stays_text_in_a_workbook(tmp_path):
    net = pr.BayesNet({"x": 0.5, "=cmd": 0.25})
    notes = ["=1+1", "{=A1}", "https://example.org", "<r><t>a</t></r>"]
    rows = [[note, f"00{i}", f"{i}.5", "2024-01-02", "true"] for i, note in enumerate(notes)]
    (path := tmp_path / "in.csv").write_text(lines([["note", "code", "size", "day", "x"], *rows]))
    run_predict(tmp_path, net, path, "-t", "=cmd", "-o", out := tmp_path / "out.xlsx")
    sheet = zipfile.ZipFile(out).read("xl/worksheets/sheet1.xml").decode()
    assert "</f>" not in sheet
    assert "hyperlink" not in sheet
    frame = pl.read_excel(out)
    assert frame["note"].to_list() == notes
    assert frame.schema["day"].is_temporal()
    assert frame.select("code", "size", "=cmd=True").row(1) == ("001", 1.5, 0.25)
