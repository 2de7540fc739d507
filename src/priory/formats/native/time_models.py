"""Models over time in the native file."""

from collections.abc import Mapping
from typing import Any

import priory as pr
from priory.core.labels import Labels
from priory.core.numbers import read_numbers
from priory.core.table import Table
from priory.core.variable import Names, Variable
from priory.formats.native.documents import (
    Document,
    check_keys,
    inside,
    inside_entry,
    list_at,
    named_entries,
    without_empty,
    write_numbers,
)
from priory.formats.native.rows import finding_row, read_distributions, read_rows, write_rows
from priory.formats.native.tables import read_tables, read_variable, write_table
from priory.runtime.errors import ModelError
from priory.temporal.dynamic.slices import earlier
from priory.temporal.hmm.sensors.categorical import Categorical
from priory.temporal.hmm.sensors.gaussian import Gaussian
from priory.temporal.hmm.sensors.log_likelihoods import LogLikelihoods
from priory.temporal.hmm.sensors.poisson import Poisson
from priory.temporal.hmm.sensors.sensor import Sensor
from priory.temporal.kalman.system import PARTS
from priory.temporal.transitions import STATE

_CHAIN_FILE = "a markov_chain file"
_TYPES: dict[str, type[Sensor]] = {
    "categorical": Categorical,
    "gaussian": Gaussian,
    "poisson": Poisson,
    "log_likelihoods": LogLikelihoods,
}
_SPREADS = ("sd", "variance", "covariance")
_NAMES = ("states", "readings", "inputs")


def write_markov_chain(model: "pr.MarkovChain") -> Document:
    """The states, where they start if that is known, and a row of moves from each."""
    table = model.transition
    initial = {"initial": write_numbers(model.initial.as_given())} if model.initial else {}
    rows = write_rows(table.parent_variables, write_numbers(table.as_given()), "p")
    return {"states": list(model.states), **initial, "transition": rows}


def read_markov_chain(document: Document) -> "pr.MarkovChain":
    """The chain that `write_markov_chain` describes. A row may also be `{state = chance, ...}`."""
    check_keys(document, _CHAIN_FILE, ("states", "transition"), ("initial",))
    state = Variable(STATE, list_at(document, "states", _CHAIN_FILE))
    with inside("transition"):
        rows = read_rows("the transition", [state], document["transition"], "p")
        transition = dict(zip(state.states, rows, strict=True))
        with finding_row(state, [state], document["transition"]):
            chain = pr.MarkovChain(transition, state.states)
    if "initial" not in document:
        return chain
    with inside("initial"):
        return pr.MarkovChain(transition, state.states, initial=document["initial"])


def write_hmm(model: "pr.HMM") -> Document:
    """The states, where they start, how they move, and an entry for each sensor."""
    return {
        "states": list(model.states),
        "initial": write_numbers(model.initial_table.as_given()),
        "transition": _rows(model.transition),
        "sensors": [_write_sensor(sensor) for sensor in model.sensors.values()],
    }


def read_hmm(document: Document) -> "pr.HMM":
    """The model that `write_hmm` describes."""
    check_keys(document, "an hmm file", ("states", "initial", "transition", "sensors"))
    state = Variable(STATE, list_at(document, "states", "an hmm file"))
    entries = named_entries(document, "sensors")
    Names(entry["name"] for entry in entries)
    with inside("transition"):
        rows = read_rows("the transition", [state], document["transition"], "p")
        with finding_row(state, [state], document["transition"]):
            transition = read_distributions(state, rows)
            Table("the transition", state.states, [state], transition)
    sensors = {entry["name"]: _read_sensor(entry, state) for entry in entries}
    with inside("initial"):
        initial = read_distributions(state, [document["initial"]])[0]
        Table("initial", state.states, [], initial)
    return pr.HMM(initial, transition, sensors=sensors, states=state.states)


def _rows(table: Table) -> list[Document]:
    return write_rows(table.parent_variables, write_numbers(table.as_given()), "p")


def _write_sensor(sensor: Sensor) -> Document:
    kind = next(name for name, known in _TYPES.items() if isinstance(sensor, known))
    entry: Document = {"name": sensor.name, "type": kind}
    if isinstance(sensor, Categorical):
        return entry | {"symbols": list(sensor.symbols), "rows": _rows(sensor.table)}
    if "columns" in sensor.given:
        entry["columns"] = list(sensor.columns)
    if numbers := sensor.arguments():
        entry["rows"] = [
            {"given": [state], **{key: write_numbers(array[i]) for key, array in numbers.items()}}
            for i, state in enumerate(sensor.state.states)
        ]
    return entry


def _read_sensor(entry: Document, state: Variable) -> Sensor:
    with inside_entry(entry):
        types = Labels(_TYPES)
        kind = entry.get("type", "categorical")
        if (position := types.find(kind)) is None:
            raise types.unknown(kind, "a type of sensor")
        build = list(_TYPES.values())[position]
        return _build(build, entry, state)


def _build(kind: type[Sensor], entry: Document, state: Variable) -> Sensor:
    name = entry["name"]
    what = f"the sensor {name}"
    if kind is LogLikelihoods:
        check_keys(entry, what, ("name", "type"))
        return LogLikelihoods().under(name, state)
    if kind is Categorical:
        check_keys(entry, what, ("name", "symbols", "rows"), ("type",))
        symbols = Variable(name, list_at(entry, "symbols", what))
        rows = read_rows(name, [state], entry["rows"], "p")
        with finding_row(symbols, [state], entry["rows"]):
            return Categorical(read_distributions(symbols, rows), symbols.states).under(name, state)
    check_keys(entry, what, ("name", "type", "rows"), ("columns",) if kind is Gaussian else ())
    rows = list_at(entry, "rows", what)
    keys = ["rate"] if kind is Poisson else ["mean", _spread(rows, what)]
    for row in rows:
        check_keys(row, f"a row of {name}", ("given", *keys))
    arguments = {key: _column(name, state, rows, key) for key in keys}
    columns = {key: entry[key] for key in entry.keys() & {"columns"}}
    return kind(**arguments, **columns).under(name, state)


def _spread(rows: list[Any], what: str) -> str:
    first = rows[0] if rows and isinstance(rows[0], Mapping) else {}
    for key in _SPREADS:
        if key in first:
            return key
    raise ModelError(f"Each row of {what} needs a mean, and one of {', '.join(_SPREADS)}.")


def _column(name: str, state: Variable, rows: list[Document], key: str) -> Any:
    own = [{"given": row["given"], key: row[key]} for row in rows]
    return read_numbers(read_rows(name, [state], own, key), f"The {key} of {name}")


def write_kalman(model: "pr.Kalman") -> Document:
    """The names that were given, and each matrix as a list of rows."""
    return {
        key: list(value) if key in _NAMES else write_numbers(value)
        for key, value in model.arguments().items()
    }


def read_kalman(document: Document) -> "pr.Kalman":
    """The model whose keywords are the document's keys."""
    required = [part for part in PARTS if part != "control"]
    return pr.Kalman(**check_keys(document, "a kalman file", required, ("control", *_NAMES)))


def write_dynamic_net(model: "pr.DynamicNet") -> Document:
    """An entry for each variable in the first slice, and one for each table that then changes."""
    initial = model.initial
    changed = [table for name, table in model.transition.items() if table is not initial[name]]
    later = [{k: v for k, v in write_table(table).items() if k != "states"} for table in changed]
    return without_empty(
        [("initial", [*map(write_table, initial.values())]), ("transition", later)]
    )


def read_dynamic_net(document: Document) -> "pr.DynamicNet":
    """The network of a document's entries. A variable's states need be listed only once."""
    check_keys(document, "a dynamic_net file", ("initial",), ("transition",))
    initial, transition = (named_entries(document, key) for key in ("initial", "transition"))
    names = Names(entry["name"] for entry in initial)
    for place, entry in enumerate(transition):
        if (position := names.find(entry["name"])) is not None:
            variable = read_variable(initial[position])
            transition[place] = {"states": list(variable.states)} | entry | {"name": variable.name}
    declared = {entry["name"]: read_variable(entry) for entry in (*transition, *initial)}

    def read(key: str, entries: list[Document]) -> list[Table]:
        own = {entry["name"] for entry in entries}
        others = [variable for name, variable in declared.items() if name not in own]
        with inside(key):
            return read_tables(entries, [*others, *map(earlier, declared.values())])

    return pr.DynamicNet(read("initial", initial), read("transition", transition))
