"""Networks with continuous variables, and an oracle that enumerates them in exact fractions."""

import gzip
import itertools
import json
import math
from fractions import Fraction

import numpy as np

import priory as pr


def waste():
    """The incinerator of Lauritzen (JASA, 1992)."""
    by_filter_and_type = {
        "intact": {"industrial": -3.9, "household": -3.2},
        "defective": {"industrial": -0.4, "household": -0.5},
    }
    return pr.BayesNet(
        {
            "Type": {"industrial": "2/7", "household": "5/7"},
            "Filter": {"intact": 0.95, "defective": 0.05},
            "Burn": {"stable": 0.85, "unstable": 0.15},
            "Efficiency | Filter, Type": pr.Gaussian(
                mean=by_filter_and_type,
                variance={
                    ("intact", "industrial"): 2e-5,
                    ("intact", "household"): 2e-5,
                    ("defective", "industrial"): 1e-4,
                    ("defective", "household"): 1e-4,
                },
            ),
            "Dust | Burn, Efficiency, Type": pr.Gaussian(
                mean=[[6.5, 6.0], [7.5, 7.0]],
                slopes={"Efficiency": 1},
                variance=[[0.03, 0.04], [0.1, 0.1]],
            ),
            "CO2 | Burn": pr.Gaussian(mean={"stable": -2, "unstable": -1}, variance=[0.1, 0.3]),
            "Light | Dust": pr.Gaussian(mean=3, slopes={"Dust": -0.5}, variance=0.25),
            "Metal | Type": pr.Gaussian(mean=[0.5, -0.5], variance=[0.01, 0.005]),
            "Emission | Dust, Metal": pr.Gaussian(
                0, slopes={"Dust": 1, "Metal": 1}, variance=0.002
            ),
        }
    )


def reference_net(path):
    """One of the shared networks."""
    with gzip.open(path) as file:
        nodes = json.load(file)["nodes"]
    tables = {}
    for node in (node for node in nodes if node["type"] == "discrete"):
        tables[node["name"]] = pr.Table(node["name"], node["states"], node["parents"], node["p"])
    for node in (node for node in nodes if node["type"] != "discrete"):
        switches = [tables[name].variable for name in node["discrete_parents"]]
        shape, slopes = tuple(map(len, switches)), node["continuous_parents"]
        numbers = np.empty((*shape, 2 + len(slopes)))
        for row in node["rows"]:
            where = tuple(v.index(state) for v, state in zip(switches, row["given"], strict=True))
            numbers[where] = [row["intercept"], row["variance"], *row["coefficients"]]
        tables[node["name"]] = pr.GaussianTable(
            node["name"], [*switches, *slopes], numbers[..., 0], numbers[..., 2:], numbers[..., 1]
        )
    return pr.BayesNet([tables[node["name"]] for node in nodes])


def random_mixed(seed, exact_share=0.0):
    """A small network in shuffled order, in which `exact_share` of the variances are 0."""
    rng = np.random.default_rng(seed)
    tables = []
    for own in range(rng.integers(0, 4)):
        parents = [table.variable for table in tables if rng.random() < 0.5]
        size = int(rng.choice([1, 2, 2, 3]))
        rows = rng.random((*map(len, parents), size)) * (rng.random(size) > 0.15) ** (own % 2)
        rows[..., 0] += rows.sum(axis=-1) == 0
        rows /= rows.sum(axis=-1, keepdims=True)
        tables.append(pr.Table(f"D{own}", [f"s{i}" for i in range(size)], parents, rows))
    for own in range(rng.integers(1, 7)):
        parents = [tables[i].variable for i in rng.permutation(len(tables)) if rng.random() < 0.45]
        shape = tuple(len(parent) for parent in parents if not parent.is_continuous)
        slopes = rng.integers(-6, 7, (*shape, len(parents) - len(shape))) / 4
        variances = rng.integers(1, 9, shape) / 4 * (rng.random(shape) >= exact_share)
        tables.append(
            pr.GaussianTable(f"X{own}", parents, rng.integers(-8, 9, shape) / 4, slopes, variances)
        )
    return pr.BayesNet([tables[i] for i in rng.permutation(len(tables))])


def random_case(net, seed, share=0.45):
    """Some of the values of one draw, which is in eighths so that floats hold it exactly."""
    rng, values = np.random.default_rng(seed), {}
    for table in (net.tables[v] for v in net.graph.topological_order):
        if table.states:
            row = table[tuple(values[parent] for parent in table.parents)].probabilities
            values[table.name] = str(rng.choice(table.states, p=row))
        else:
            intercept, slopes, variance = _regression(table, values)
            mean = intercept + sum(slope * values[parent] for parent, slope in slopes.items())
            values[table.name] = float(mean + (variance > 0) * rng.integers(-12, 13) / 8)
    return {name: value for name, value in values.items() if rng.random() < share}


def _regression(table, states):
    row = tuple(parent.index(states[parent.name]) for parent in table.discrete_parents)
    slopes = dict(zip(table.continuous_parents, map(Fraction, table.slopes[row]), strict=True))
    return Fraction(table.intercepts[row]), slopes, Fraction(table.variances[row])


class Enumerated:
    """For each joint state of the discrete variables, one normal over all the continuous ones."""

    def __init__(self, net, findings):
        ordered = [net.tables[v] for v in net.graph.topological_order]
        discrete = [table for table in ordered if table.states]
        continuous = [table for table in ordered if not table.states]
        self.names = [table.name for table in continuous]
        parts = []
        for joint in itertools.product(*(table.states for table in discrete)):
            states = dict(zip((table.name for table in discrete), joint, strict=True))
            chance = math.prod(t[(*map(states.get, t.parents), states[t.name])] for t in discrete)
            agrees = all(findings.get(name, state) == state for name, state in states.items())
            if chance and agrees and (found := self._condition(continuous, states, findings)):
                certain, log, mean, covariance = found
                parts.append((certain, log + math.log(chance), states, mean, covariance))
        most = max((part[0] for part in parts), default=0)
        parts = [part for part in parts if part[0] == most]
        logs = np.array([part[1] for part in parts])
        self.log_probability = np.logaddexp.reduce(logs, initial=-np.inf)
        self.weights = np.exp(logs - self.log_probability)
        self.states = [part[2] for part in parts]
        self.means, self.covariances = (np.array([p[i] for p in parts], float) for i in (3, 4))

    def _condition(self, tables, states, findings):
        size = len(tables)
        mean, covariance = np.zeros(size, object), np.zeros((size, size), object)
        for i, table in enumerate(tables):
            intercept, slopes, variance = _regression(table, states)
            row = np.array([slopes.get(name, 0) for name in self.names], object)
            mean[i], across = intercept + row @ mean, covariance @ row
            covariance[i] = covariance[:, i] = across
            covariance[i, i] = variance + row @ across
        certain, log = 0, 0.0
        for i, name in enumerate(self.names):
            if name not in findings:
                continue
            gap, variance = Fraction(findings[name]) - mean[i], covariance[i, i]
            if variance == 0 and gap:
                return None
            if variance == 0:
                certain += 1
                continue
            log -= (math.log(2 * math.pi * variance) + gap**2 / variance) / 2
            gain = covariance[i] / variance
            mean, covariance = mean + gain * gap, covariance - np.outer(gain, covariance[i])
        return certain, log, mean, covariance

    def chance(self, **states):
        return sum(self.weights * [states.items() <= own.items() for own in self.states])

    def moments(self, *names):
        own = [self.names.index(name) for name in names]
        mean = self.weights @ self.means[:, own]
        apart = self.means[:, own] - mean
        within = np.tensordot(self.weights, self.covariances[:, own][:, :, own], 1)
        return mean, within + (apart.T * self.weights) @ apart


def chain(length, slope=0.9):
    """The nodes of an autoregression that starts in its stationary distribution, N(0, 1)."""
    later = range(1, length)
    noise = 1 - slope**2
    return [
        pr.GaussianTable("X0"),
        *(pr.GaussianTable(f"X{t}", [f"X{t - 1}"], 0, [slope], noise) for t in later),
    ]
