"""Learn a machine's health from two sensors with gaps, and then track it online."""

from pathlib import Path

import numpy as np
import polars as pl

import priory as pr

# A stand-in for your log: 1,000 steps, in which each sensor misses one reading in five.
random = np.random.default_rng(0)
pr.example("machine").sample(1000, seed=0).select(
    pl.when(pl.Series(random.random(1000) > 0.2)).then(name) for name in ("noise", "heat")
).write_csv("log.csv")

# Learning starts from a rough guess, so that each state keeps the meaning of its name.
guess = pr.load(Path(__file__).with_name("machine_guess.toml"))
learned = guess.fit("log.csv")
print(learned.fit_report)
print(learned)
pr.save(learned, "learned.toml")

tracker = learned.tracker()
for noise, heat in [("quiet", 60), ("hum", None), (None, 68), ("rattle", 79)]:
    belief = tracker.step(noise=noise, heat=heat)
    print(f"noise={noise}, heat={heat}: {belief.mode} ({belief[belief.mode]:.0%})")
