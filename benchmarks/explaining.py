"""What diagnosis and worked solutions cost beside the plain answer."""

import itertools

import priory as pr
from benchmarks.growth import command
from benchmarks.harness import duration, network_path, seconds
from benchmarks.inference import questions

CALLS = ("--given", "John=true", "--given", "Mary=true")
CLASSROOM = {
    "elimination": ("query", "burglary", "Burglary", *CALLS),
    "enumeration": ("query", "burglary", "Burglary", *CALLS, "--method", "enumeration"),
    "20 weighted samples": (
        "query",
        "burglary",
        "Burglary",
        *CALLS,
        "--method",
        "likelihood-weighting",
        "-n",
        20,
        "--seed",
        0,
    ),
    "d-separation": ("independent", "burglary", "John", "Mary"),
    "a decision": ("decide", "wildcatter"),
}


def diagnosis(name):
    net = pr.load(network_path(name))
    cases = itertools.cycle(questions(net)[0])
    inner = [v for v in net.variables if len(net.states(v)) == 2 and net.children(v)]
    target = inner[len(inner) // 2]
    arguments = {"marginals": (), "next_tests": (target,)}
    arguments["impact"] = arguments["sensitivity"] = (target, net.states(target)[0])
    return [
        seconds(lambda c=call, a=given: getattr(net.given(next(cases)), c)(*a))
        for call, given in arguments.items()
    ]


def edits(name):
    """Each edit, with the marginals that follow it."""
    net = pr.load(network_path(name))
    parent, child = net.graph.edges[-1]
    cut = net.remove_arc(parent, child)
    calls = {
        "add_arc": lambda: cut.add_arc(parent, child),
        "remove_arc": lambda: net.remove_arc(parent, child),
        "remove": lambda: net.remove(parent),
        "add_state": lambda: net.add_state(parent, "another"),
    }
    return {call: seconds(lambda e=edit: e().marginals()) for call, edit in calls.items()}


def main():
    pr.settings.compile = "always"
    print("\n### Diagnosis, in runs of `marginals`\n")
    print("| Network | marginals | next_tests | impact | sensitivity |\n|---|--:|--:|--:|--:|")
    for name in ("hepar2", "munin"):
        plain, *rest = diagnosis(name)
        print(f"| {name} | {duration(plain)} | {' | '.join(f'{t / plain:.2g}' for t in rest)} |")
    print("\n### An edit of hepar2, and its marginals\n\n| Edit | Time |\n|---|--:|")
    for call, taken in edits("hepar2").items():
        print(f"| {call} | {duration(taken)} |")
    plain = seconds(command(*CLASSROOM["elimination"]), 2)
    print(f"\n### `--explain`, beside a plain `priory query` of {duration(plain)}\n")
    print("| Problem | Time | Times |\n|---|--:|--:|")
    for problem, arguments in CLASSROOM.items():
        taken = seconds(command(*arguments, "--explain"), 2)
        print(f"| {problem} | {duration(taken)} | {taken / plain:.2f} |")


if __name__ == "__main__":
    main()
