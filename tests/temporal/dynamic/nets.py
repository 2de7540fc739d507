"""Random dynamic networks, and their answers from the unrolled network."""

import numpy as np

import priory as pr


def random_net(seed, count=4, zeros=True):
    rng = np.random.default_rng(seed)
    sizes = {f"V{i}": int(rng.integers(2, 4)) for i in range(count)}

    def table(name, parents):
        shape = [sizes[parent.removesuffix("[-1]")] for parent in parents]
        rows = rng.dirichlet(np.ones(sizes[name]), shape)
        if zeros:
            rows[rows < 0.1] = 0
        rows /= rows.sum(axis=-1, keepdims=True)
        return pr.Table(name, range(sizes[name]), parents, rows)

    def some(names):
        return [name for name in names if rng.random() < 0.35]

    names = list(sizes)
    initial = [table(name, some(names[:i])) for i, name in enumerate(names)]
    transition = [
        table(name, some(names[i + 1 :]) + some(f"{other}[-1]" for other in names))
        for i, name in enumerate(names)
    ]
    return pr.DynamicNet(initial, transition)


def with_gaps(dbn, steps, seed, share=0.6):
    rng = np.random.default_rng(seed)
    rows = dbn.sample(steps, seed=seed).to_dicts()
    return [{name: state for name, state in row.items() if rng.random() > share} for row in rows]


def unrolled_belief(dbn, rows, steps=None):
    findings = {f"{name}[{t}]": state for t, row in enumerate(rows) for name, state in row.items()}
    return dbn.unroll(steps or len(rows)).given(findings)


def row_at(dbn, belief, step):
    return np.concatenate([np.asarray(belief.query(f"{name}[{step}]")) for name in dbn.variables])
