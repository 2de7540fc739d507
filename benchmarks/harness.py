"""What every benchmark shares: the reference networks, a timer and a table of ratios."""

import json
import os
import statistics
import time
from pathlib import Path

SHARED = Path(os.environ.get("PRIORY_SHARED", Path(__file__).parents[2] / "shared"))


def network_path(name):
    return SHARED / "networks" / f"{name}.bif.gz"


def seconds(call, budget=0.5):
    """The median time of a call, repeated for about `budget` seconds after one to warm up."""
    call()
    times = []
    deadline = time.perf_counter() + budget
    while (len(times) < 3 and sum(times) <= 6 * budget) or time.perf_counter() < deadline:
        started = time.perf_counter()
        call()
        times.append(time.perf_counter() - started)
    return statistics.median(times)


def duration(value):
    for unit, size in (("s", 1), ("ms", 1e-3), ("µs", 1e-6)):
        if value >= size:
            return f"{value / size:.3g} {unit}"
    return f"{value / 1e-9:.3g} ns"


class Comparison:
    """A Markdown table of our time beside a peer's, printed as it is measured."""

    def __init__(self, title, peer):
        self.title, self.peer, self.ratios = title, peer, []
        print(f"\n### {title}\n\n| Case | priory | {peer} | Ratio |\n|---|--:|--:|--:|", flush=True)

    def add(self, case, ours, theirs):
        """Add a row. `theirs` is None where the peer cannot do the work."""
        peer = "no answer | "
        if theirs is not None:
            self.ratios.append(theirs / ours)
            peer = f"{duration(theirs)} | {theirs / ours:,.1f}"
        print(f"| {case} | {duration(ours)} | {peer} |", flush=True)

    def __enter__(self):
        return self

    def __exit__(self, *fault):
        if self.ratios:
            mean = statistics.geometric_mean(self.ratios)
            print(f"\nGeometric mean {mean:,.1f}; lowest {min(self.ratios):,.1f}.", flush=True)
            if "PRIORY_RATIOS" in os.environ:  # The performance page gathers them there.
                with open(os.environ["PRIORY_RATIOS"], "a", encoding="utf-8") as file:
                    print(json.dumps([self.title, self.peer, self.ratios]), file=file)
