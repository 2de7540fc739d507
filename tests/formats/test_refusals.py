"""Each refusal names the cause, the file and the line."""

import gzip
import subprocess
import sys
from pathlib import Path

import pytest

import priory as pr
from priory.formats import files

SAMPLES = Path(__file__).parent / "samples"
ROWS = """variable A { type discrete [2] { a, b }; }
variable B { type discrete [2] { y, n }; }
probability ( A ) { table 0.5, 0.5; }
probability ( B | A ) {
  (a) 0.1, 0.9;
  (b) 0.2, 0.8;
}"""


def refusal_of(load_text, suffix, text):
    with pytest.raises(pr.FormatError) as refusal:
        load_text(suffix, text)
    assert refusal.value.file.name == f"model.{suffix}"
    return refusal.value


@pytest.mark.parametrize(
    ("old", "new", "line", "words"),
    [
        ("(b)", "(a)", 6, "(a) of B comes twice"),
        ("(b) 0.2, 0.8;", "", 4, "such as (b)"),
        ("(b)", "(c)", 6, "'c' for A"),
        ("0.9;\n  (b) 0.2,", "0.9, 0.2;\n  (b)", 5, "has 3 numbers"),
        ("0.8", "0.8x", 6, "'0.8x'"),
        ("0.8", "nan", 6, "'nan'"),
        ("0.8", "0.7", 4, "sum to 0.9"),
        ("0.2, 0.8", "20, 80", 4, "sum to 100"),
        ("B | A", "B | Z", 4, "'Z' is used but never declared"),
        ("( A ) { table 0.5,", "( A | B ) { default 0.5,", 3, "cycle"),
        ("( B | A )", "( A | B )", 4, "second table"),
        ("[2] { y", "[3] { y", 2, "declares 3 states"),
        ("discrete [2] { y, n }", "continuous", 2, "B must have the type discrete"),
        ("variable B", "varaible B", 2, "Expected a network, variable or probability"),
    ],
)
def test_bif(load_text, old, new, line, words):
    refusal = refusal_of(load_text, "bif", ROWS.replace(old, new))
    assert (refusal.line, words in str(refusal)) == (line, True), refusal


@pytest.mark.parametrize(
    ("suffix", "old", "new", "line", "words"),
    [
        ("toml", "parents", "parent", 18, "Did you mean 'parents'?"),
        ("toml", "format = 1", "format = 2", 1, "reads format 1"),
        ("toml", "bayes_net", "bayesnet", 2, "Did you mean 'bayes_net'?"),
        ("toml", '"1/2"', "1/2", 24, "not valid TOML"),
        ("toml", '"Clay"', '"sand"', 25, "repeat of the row (sand, shade)"),
        ("toml", "0.3, 0.2]", "0.3]", 11, "one probability for each"),
        ("dsc", "(1, 1)", "(1, 3)", 11, "'3' for Light"),
        ("net", "node Light", "continuous node Light", 7, "The equation of Light cannot"),
        ("net", "data = (0.3 0.7)", "model_data = (x)", 6, "Soil has an expression"),
        ("net", "experience", "data", 7, "data is given twice"),
        ("dne", "probs = (0.3)", 'equation = "x"', 8, "Soil has an equation but no table"),
        ("dne", "states = (sand, clay);", "", 8, "Soil is continuous"),
        ("xml", "0.4 0.6</", "0.4</", 11, "has 11 numbers"),
        ("xml", "<FOR>Light", "<FOR>Soil", 10, "second table"),
        ("xml", "<!ELEMENT BIF ( NETWORK )*>", '<!ENTITY a "b">', 2, "entity 'a'"),
        ("xdsl", "</nodes>", '<noisyadder id="X"/></nodes>', 10, "X is a node of the type"),
        ("xdsl", "</nodes>", '</nodes><dynamic><cpt id="Soil"/></dynamic>', 10, "one later table"),
        ("xdsl", "</nodes>", "</node>", 10, "not well-formed"),
    ],
)
def test_samples(load_text, suffix, old, new, line, words):
    text = (SAMPLES / f"garden.{suffix}").read_text().replace(old, new)
    refusal = refusal_of(load_text, suffix, text)
    assert (refusal.line, words in str(refusal)) == (line, True), refusal


def wide_default():
    names = [f"P{i}" for i in range(40)]
    text = "".join(f"variable {n} {{ type discrete [2] {{ a, b }}; }}" for n in ["C", *names])
    return text + f"probability (C | {', '.join(names)}) {{ default 0.5, 0.5; }}"


@pytest.mark.parametrize(
    ("suffix", "text", "words"),
    [
        ("bif", wide_default(), "The limit is 100,000,000"),
        ("uai", "MARKOV 1 99999999999 0", "from 1 to 1,000,000"),
        ("uai", "MARKOV 99999999999 2 2", "ends before the list of sizes"),
        ("uai", "MARKOV 1 2 1 1 0 2 1 -1", "negative"),
        ("uai", "MARKOV 1 2 1 1 0 2 1 1 1", "after the last table"),
        ("xml", "<BIF>" * 200 + "</BIF>" * 200, "nest more than 100"),
        ("dne", "a {" * 200, "nest more than 100"),
        ("bif", "network " + "{" * 200, "nest more than 100"),
        ("json", "[" * 100_000, "nested"),
        ("toml", "a = " + "[" * 100_000, "nested"),
        ("json", '{"format": 1, "format": 1}', "'format' comes twice"),
        ("bif", ROWS.encode().replace(b"y,", b"\x81,"), "not text in UTF-8, UTF-16 or"),
        ("bif", "", "declares no variables"),
        ("bif.gz", ROWS, "not a whole gzip file"),
        ("txt", ROWS, "names end in .toml, .json, .bif"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_limits_and_unusable_files(load_text, suffix, text, words):
    assert words in str(refusal_of(load_text, suffix, text))


def test_gzip_expansion_is_limited(load_text, monkeypatch):
    monkeypatch.setattr(files, "MOST_EXPANDED", 1000)
    assert "at most 1,000" in str(refusal_of(load_text, "bif.gz", gzip.compress(b" " * 1001)))


def test_missing_things(tmp_path):
    with pytest.raises(pr.FormatError, match="No such file"):
        pr.load(tmp_path / "absent.bif")
    with pytest.raises(pr.FormatError, match="can write models to"):
        pr.save(pr.example("burglary"), tmp_path / "net.dne")
    with pytest.raises(pr.UnknownName, match="Did you mean 'burglary'"):
        pr.example("burglar")


def run(*arguments):
    return subprocess.run([sys.executable, *map(str, arguments)], capture_output=True, text=True)


def test_convert(tmp_path):
    assert run("-m", "priory", "convert", "burglary", tmp_path / "b.net").returncode == 0
    assert pr.load(tmp_path / "b.net").tables == pr.example("burglary").tables
    refused = run("-m", "priory", "convert", "burglary", tmp_path / "b.uai")
    assert (refused.returncode, "--numbered" in refused.stderr) == (1, True)


def test_a_small_file_imports_nothing_heavy():
    script = "import sys, priory; priory.load(sys.argv[1]); print(*sys.modules)"
    modules = set(run("-c", script, SAMPLES / "garden.bif").stdout.split())
    assert modules & {"numpy", "numba", "polars", "scipy", "pyexpat", "tomllib"} == {"numpy"}
