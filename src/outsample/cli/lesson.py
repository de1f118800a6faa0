"""`outsample lesson`."""

from importlib import import_module
from inspect import signature
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from cyclopts import Parameter

from outsample.core.errors import InputError, require_count

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from outsample.lessons.parts import Parts


def run(
    name: Literal["mangoes", "forest-fires", "iris-bootstrap", "bias-variance", "criteria"],
    file: str | None = None,
    *,
    out: Path = Path("figures"),
    overwrite: bool = False,
    noise: float | None = None,
    k: Annotated[int | None, Parameter(name=["--k", "-k"])] = None,
    size: int | None = None,
    seed: int = 0,
) -> None:
    """Run a worked example: print its tables and write its figures.

    Parameters
    ----------
    name
        The lesson.
    file
        For forest-fires: the UCI table forestfires.csv.
    out
        The folder for the figures.
    overwrite
        Replace figures of the same name. Otherwise new ones are numbered.
    noise
        For mangoes: the share of wrong labels. By default 0.1.
    k
        For mangoes: the number of neighbours to follow through the lesson. By default 15.
    size
        For mangoes: the mangoes in a training set. By default 200.
    seed
        The same seed gives the same result.
    """
    require_count("--seed", seed, 0)
    lesson = import_module(f"outsample.lessons.{name.replace('-', '_')}").lesson
    options = {"file": file, "noise": noise, "k": k, "size": size, "seed": seed}
    given = {option: value for option, value in options.items() if value is not None}
    for option in sorted(given.keys() - signature(lesson).parameters.keys()):
        raise InputError(f"The lesson `{name}` takes no --{option}. Leave it out.")
    _present(lesson(**given), out / name, overwrite)


def _present(parts: "Parts", prefix: Path, overwrite: bool) -> None:
    from outsample.lessons.parts import Heading, Picture
    from outsample.render.text import paragraph, printable

    for part in parts:
        if isinstance(part, Heading):
            text = f"{part.text}\n{'=' * len(part.text)}"
        elif isinstance(part, Picture):
            text = f"Figure: {printable(_save(part.draw(), f'{prefix}-{part.name}', overwrite))}"
        else:
            text = (
                paragraph(part)
                if isinstance(part, str)
                else part.to_string(index=False, float_format=_fixed, na_rep="")
            )
        print(text, end="\n\n", flush=True)


def _fixed(value: float) -> str:
    return f"{value:,.3f}" if abs(value) < 1000 else f"{value:,.1f}"


def _save(figure: "Figure", stem: str, overwrite: bool) -> Path:
    paths = (Path(f"{stem}{f'-{number}' if number > 1 else ''}.png") for number in count(1))
    try:
        path = next(path for path in paths if overwrite or not path.exists())
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("wb" if overwrite else "xb") as file:
            figure.savefig(file, format="png", dpi=150)
    except OSError as error:
        raise InputError(
            f"Cannot write figures to `{Path(stem).parent}`: {error.strerror}. Choose another --out."
        ) from error
    return path
