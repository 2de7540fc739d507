"""The example models that come with the package."""

from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, overload

from priory.core.labels import Labels
from priory.formats.files import load

if TYPE_CHECKING:
    import priory as pr

_FOLDER = Path(__file__).parent.parent / "examples"


@overload
def example(name: Literal["burglary", "diamond", "pump", "trial"]) -> "pr.BayesNet": ...
@overload
def example(name: Literal["collision", "oil", "wildcatter"]) -> "pr.DecisionNet": ...
@overload
def example(name: Literal["machine"]) -> "pr.HMM": ...
@overload
def example(name: Literal["vehicle"]) -> "pr.Kalman": ...
@overload
def example(name: Literal["wear"]) -> "pr.DynamicNet": ...
@overload
def example(name: Literal["weather"]) -> "pr.MarkovChain": ...
@overload
def example(name: str) -> Any: ...
def example(name: str) -> Any:
    """The bundled model of this `name`. The command `priory examples` lists them.

    >>> example("burglary").variables
    ('Burglary', 'Earthquake', 'Alarm', 'John', 'Mary')
    """
    return load(example_path(name))


def example_names() -> list[str]:
    """The name of every bundled model."""
    return sorted(path.stem for path in _FOLDER.glob("*.toml"))


def example_text(name: str) -> str:
    """A bundled model's file."""
    return example_path(name).read_text("utf-8")


def example_description(name: str) -> str:
    """One line on what a bundled model is about."""
    return example_text(name).partition("\n")[0].removeprefix("#").strip()


def example_path(name: str) -> Path:
    """Where a bundled model's file is."""
    names = Labels(example_names(), are_states=False)
    position = names.find(name)
    if position is None:
        raise names.unknown(name, "an example")
    return _FOLDER / f"{names.labels[position]}.toml"
