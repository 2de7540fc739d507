import io
import subprocess
import sys

import numpy as np
import polars as pl
import pytest

import priory as pr
from priory.inference.sampling.draws import draw, draw_blocks
from priory.inference.sampling.forward import Forward
from priory.inference.sampling.uniforms import TAIL_BITS, SplitUniforms, Uniforms
from tests.inference.sampling.models import brute_force, diamond, lattice, random_net


def assert_drawn_from(codes, joint):
    n = codes.shape[1]
    counts = np.bincount(np.ravel_multi_index(tuple(codes), joint.shape), minlength=joint.size)
    expected = n * joint.ravel()
    assert not counts[expected == 0].any()
    assert (np.abs(counts - expected) <= 5 * np.sqrt(expected) + 3).all()


@pytest.mark.parametrize("seed", range(6))
def test_draws_follow_the_joint_distribution(seed):
    net = random_net(seed, zeros=0.3)
    codes = draw(net.network, {}, 100_000, seed)
    assert_drawn_from(codes, brute_force(net, {}, *net.variables))
    last, state = net.variables[-1], int(codes[-1, 0])
    posterior = brute_force(net, {last: np.equal(net.states(last), state)}, *net.variables)
    assert_drawn_from(draw(net.network, {5: state}, 40_000, seed), posterior)


def test_a_markov_network_is_drawn_exactly():
    net = lattice(2, agree=3, field=2)
    frame = net.sample(40_000, seed=0)
    assert_drawn_from(frame.to_numpy().T, np.asarray(net.query(*net.variables)))


@pytest.mark.parametrize("padding", [0, 20], ids=["few states", "many states"])
def test_rare_states_get_exactly_their_share_of_the_numbers(both_kernels, padding):
    row = [0, 1e-9, 0.5 - 1e-9, 0, 1e-9, 0.5 - 2e-9, 1e-9, 0] + [0] * padding
    net = pr.BayesNet([pr.Table("A", range(len(row)), [], row)])
    marks = [
        0,
        0.999e-9,
        1.001e-9,
        0.5 - 1e-12,
        0.5 + 1e-12,
        0.5 + 1.001e-9,
        1 - 1.001e-9,
        1 - 0.999e-9,
        1 - 2**-53,
    ]
    heads, tails = np.divmod((np.array(marks) * 2**53).astype(np.int64), 2**TAIL_BITS)
    numbers = SplitUniforms(heads.astype(np.uint16)[None].copy(), np.zeros(1, np.int64), tails)
    codes, _ = Forward(net.network, {}).draw(numbers)
    assert codes[0].tolist() == [1, 1, 2, 2, 4, 5, 5, 6, 6]


def test_split_numbers_are_uniform_in_their_leading_and_trailing_bits():
    numbers = Uniforms(0).split_block(0, 301, 333).floats()
    for digits in (numbers, numbers * 2**16 % 1):
        assert_drawn_from((digits * 10).astype(int).reshape(1, -1), np.full(10, 0.1))


@pytest.mark.parametrize("findings", [{}, {4: 0}])
def test_one_seed_gives_one_sample_on_any_threads_and_in_blocks(findings, monkeypatch):
    network = diamond().network
    monkeypatch.setattr(pr.settings, "threads", 1)
    whole = draw(network, findings, 900_001, seed=1)
    monkeypatch.setattr(pr.settings, "threads", 3)
    blocks = list(draw_blocks(network, findings, 900_001, seed=1))
    assert len(blocks) > 1
    assert np.array_equal(np.hstack(blocks), whole)
    assert not np.array_equal(draw(network, findings, 100), draw(network, findings, 100))


def test_sizes_at_the_edges():
    assert diamond().sample(0).shape == (0, 5)
    with pytest.raises(pr.ModelError, match="whole number"):
        diamond().sample(-1)
    with pytest.raises(pr.TooLarge, match="priory sample"):
        diamond().sample(10**13)


def command(*arguments):
    call = [sys.executable, "-m", "priory", "sample", "burglary", *map(str, arguments)]
    return subprocess.run(call, capture_output=True, text=True, check=False)


def test_the_command_prints_what_the_library_draws():
    printed = command("-n", 200, "--seed", 3, "--given", "John=true").stdout
    expected = pr.example("burglary").given(John=True).sample(200, seed=3)
    assert pl.read_csv(io.StringIO(printed)).equals(expected)


def test_the_command_writes_a_file_whole_or_not_at_all(tmp_path):
    path = tmp_path / "cases.parquet"
    assert command("-n", 50, "--seed", 1, "-o", path).returncode == 0
    refused = command("--given", "John=true:0,false:0", "-o", path)
    assert refused.returncode == 1
    assert "Traceback" not in refused.stderr
    assert pl.read_parquet(path).equals(pr.example("burglary").sample(50, seed=1))
