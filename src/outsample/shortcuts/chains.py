"""Finding the pipelines whose transformers can share a fit, although their settings differ."""

from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Sequence

from outsample.core.step import Estimator, Step, Template

Chain = tuple[Step, ...]


def split_steps(
    chains: Sequence[Chain],
    varied: Callable[[Step], Collection[str] | None],
    split: Callable[[list[Step]], tuple[Estimator, list[Estimator]] | None],
) -> list[Chain]:
    """Replace a transformer with one that does the shared work, followed by one that does the rest.

    `varied` gives the parameters in which a step may differ from those that it shares with, or None to pass it over.
    `split` is given such steps, which follow the same earlier ones. It returns the shared transformer and one more
    for each step, or None to leave them. A chain that is left alone is returned as the same object.
    """
    alike: dict[Hashable, dict[Hashable, list[tuple[int, int]]]] = defaultdict(lambda: defaultdict(list))
    for position, chain in enumerate(chains):
        for at, step in enumerate(chain[:-1]):
            if (names := varied(step)) is not None:
                alike[*(earlier.key() for earlier in chain[:at]), step.key(names)][step.key()].append((position, at))
                break
    result = list(chains)
    for variants in alike.values():
        steps = [chains[position][at] for (position, at), *_ in variants.values()]
        parts = split(steps)
        if parts is None:
            continue
        shared = Step(Template(parts[0]), {}, steps[0].weighted)
        for places, rest in zip(variants.values(), parts[1], strict=True):
            own = Step(Template(rest), {})
            for position, at in places:
                result[position] = (*chains[position][:at], shared, own, *chains[position][at + 1 :])
    return result
