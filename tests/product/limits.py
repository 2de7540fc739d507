"""Jobs under a cap on memory and time, and models of any size to give them."""

import itertools
import os
import re
import resource
from pathlib import Path

import numpy as np
import psutil
import pytest

import priory as pr
from tests.runtime.children import FORKS, in_child

CAPPED = [pytest.mark.slow, *FORKS]

SPARE_BYTES = 10**9
SECONDS = 60  # A job may have to compile its kernels first.
PAGE = (Path(__file__).parents[2] / "docs" / "limits.md").read_text("utf-8")
STICKY = [[0.9, 0.1], [0.2, 0.8]]


def capped(job, folder):
    def run():
        os.chdir(folder)
        pr.settings.memory_limit = "200MB"
        most = psutil.Process().memory_info().vms + SPARE_BYTES
        resource.setrlimit(resource.RLIMIT_AS, (most, most))
        job()

    return in_child(run, SECONDS)


def assert_past_the_memory_limit(job, folder):
    refusal = capped(job, folder)
    assert isinstance(refusal, pr.TooLarge), refusal
    assert refusal.needed > refusal.limit == 200 * 10**6


def assert_refused_at(figure, job, folder):
    """The figure is in both the refusal and the page."""
    refusal = capped(job, folder)
    assert isinstance(refusal, pr.PrioryError), refusal
    whole_figure = rf"(?<![\d,]){re.escape(figure)}(?!,?\d)"
    assert re.search(whole_figure, str(refusal)), refusal
    assert re.search(whole_figure, PAGE.replace(" 1e", " 1e+"))


def written(name, text):
    Path(name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return name


def names(count):
    return [f"v{i}" for i in range(count)]


def coins(count):
    return pr.BayesNet(dict.fromkeys(names(count), 0.5))


def links(count):
    steps = {f"{b} | {a}": {True: 0.9, False: 0.2} for a, b in itertools.pairwise(names(count))}
    return pr.BayesNet({"v0": 0.5} | steps)


def noisy(causes):
    effect = {f"E | {', '.join(names(causes))}": pr.NoisyOr(dict.fromkeys(names(causes), 0.5))}
    return pr.BayesNet(dict.fromkeys(names(causes), 0.5) | effect)


def clique(count):
    values = {(0, 0): 1, (0, 1): 2, (1, 0): 3, (1, 1): 4}
    pairs = itertools.combinations(names(count), 2)
    return pr.MarkovNet([pr.Factor(values, variables=list(pair)) for pair in pairs])


def dice(count, sides):
    chances = np.full(sides, 1 / sides)
    return [pr.Table(name, range(sides), probabilities=chances) for name in names(count)]


def tied(count):
    """Forty variables that all lean on each other, of which zeros tie some together."""
    apart = {(0, 0): 1, (0, 1): 1, (1, 0): 1, (1, 1): 0}
    leaning = apart | {(1, 1): 1.1}
    pairs = itertools.combinations(range(40), 2)
    return pr.MarkovNet(
        [pr.Factor(apart if j < count else leaning, [f"v{i}", f"v{j}"]) for i, j in pairs]
    )


def bets(count, sides=2):
    """Independent payoffs, whose totals are all different."""
    payoffs = {
        f"u{i} | v{i}": {side: side * float(sides) ** i for side in range(sides)}
        for i in range(count)
    }
    fee = {"Fee | Go": {"yes": 1, "no": 0}}
    return pr.DecisionNet(dice(count, sides), {"Go": ["yes", "no"]}, payoffs | fee)


def hmm():
    return pr.HMM(initial=[0.5, 0.5], transition=STICKY, emission=STICKY)


def kalman(size=1):
    eye = np.eye(size)
    return pr.Kalman(
        transition=eye,
        process_noise=eye,
        observation=eye,
        observation_noise=eye,
        mean=np.zeros(size),
        covariance=eye,
    )


def cycle(size):
    return pr.MarkovChain(np.roll(np.eye(size), 1, axis=1))


def dynamic(count):
    steps = {f"{v} | {v}[-1]": {True: 0.9, False: 0.2} for v in names(count)}
    return pr.DynamicNet(initial=dict.fromkeys(names(count), 0.5), transition=steps)


def bif(parents, states):
    labels = ", ".join(names(states))
    declared = (
        f"variable {v} {{ type discrete [{states}] {{ {labels} }}; }}\n"
        for v in ["E", *names(parents)]
    )
    row = ", ".join([str(1 / states)] * states)
    table = f"probability (E | {', '.join(names(parents))}) {{ default {row}; }}"
    return written("wide.bif", f"network n {{}}\n{''.join(declared)}{table}")


def one_column(values, **options):
    return pr.fit(pr.Graph(variables=["A"]), {"A": list(values)}, **options)


def fan(parents):
    return [(name, "E") for name in names(parents)]


def flags(columns, values=(0, 1)):
    return dict.fromkeys(["E", *names(columns)], values)


def dense(count):
    return pr.Graph(list(itertools.combinations(names(count), 2)))


def with_no_memory_limit(job):
    pr.settings.memory_limit = "1000TB"
    job()


def steps_on_the_page(count):
    from priory.viewer.answers import Answers

    net = coins(count)
    Answers(net).answer("worked", {"node": net.variables[0]})


def shared_parity(count):
    """The last variable is the parity of all the others, each of which has a copy."""
    joint = np.zeros([2] * (2 * count + 1))
    for bits in itertools.product((0, 1), repeat=count):
        joint[(*bits, *bits, sum(bits) % 2)] = 0.5**count
    axes = tuple(pr.Table(name, [0, 1], [], [1, 0]).variable for name in names(joint.ndim))
    return pr.Distribution.from_array(axes, joint)


def watched(count):
    go = pr.Decision("Go", ["yes", "no"], names(count))
    stakes = {
        f"u{i} | v{i}, Go": {0: {"yes": 1, "no": 0}, 1: {"yes": -1, "no": 0}} for i in range(count)
    }
    return pr.DecisionNet(dice(count, 2), [go], stakes)
