"""The least set of fits, as plain data."""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, field

from outsample.core.candidate import Candidate
from outsample.core.step import Step
from outsample.shortcuts.protocol import Declined, Shortcut
from outsample.shortcuts.refit import REFIT
from outsample.shortcuts.registry import find_shortcut, share_transformers


@dataclass(eq=False)
class Group:
    """Candidates whose final steps one shortcut serves together."""

    shortcut: Shortcut
    route: str
    candidates: list[int] = field(default_factory=list)
    steps: list[Step] = field(default_factory=list)


@dataclass(eq=False)
class Branch:
    """A transformer (none at the root), and all that works on its output."""

    step: Step | None = None
    groups: list[Group] = field(default_factory=list)
    branches: list["Branch"] = field(default_factory=list)

    @property
    def candidates(self) -> list[int]:
        own = [position for group in self.groups for position in group.candidates]
        return own + [position for branch in self.branches for position in branch.candidates]

    def take(self, kind: type[Shortcut]) -> "Branch":
        """Move the groups that this kind of shortcut serves to a tree of their own."""
        taken = [group for group in self.groups if isinstance(group.shortcut, kind)]
        self.groups = [group for group in self.groups if group not in taken]
        branches = [part for branch in self.branches if (part := branch.take(kind)).candidates]
        self.branches = [branch for branch in self.branches if branch.candidates]
        return Branch(self.step, taken, branches)

    def parts(self) -> Iterator["Branch"]:
        """Roots that together do this root's work, and share no fit with each other."""
        yield from (Branch(groups=[group]) for group in self.groups)
        yield from (Branch(branches=[branch]) for branch in self.branches)


def refit_route(reason: object) -> str:
    return f"{REFIT.name} ({reason})"


def make_plan(candidates: Sequence[Candidate], positions: Sequence[int], shortcuts: bool) -> tuple[Branch, list[int]]:
    """The tree of shared work for the candidates at `positions`, and those of them to refit whole."""
    sharing = (at for at in positions if shortcuts and not candidates[at].base.fit_params)
    chains = {at: chain for at in sharing if (chain := candidates[at].chain)}
    root = Branch()
    branches: dict[Hashable, Branch] = {}
    groups: dict[Hashable, Group] = {}
    for position, (chain, suffix) in zip(chains, share_transformers(list(chains.values())), strict=True):
        branch = root
        for step in chain[:-1]:
            branch = _child(branch, step, branches)
        shortcut, route, key = _assign(chain[-1], position)
        if (branch, key) not in groups:
            groups[branch, key] = Group(shortcut, route + suffix)
            branch.groups.append(groups[branch, key])
        group = groups[branch, key]
        group.candidates.append(position)
        group.steps.append(chain[-1])
    return root, [position for position in positions if position not in chains]


def _child(parent: Branch, step: Step, known: dict[Hashable, Branch]) -> Branch:
    # Most candidates share the very same step object, which is quicker to look up than its key.
    if (parent, step) not in known:
        key = (parent, step.key())
        if key not in known:
            known[key] = Branch(step)
            parent.branches.append(known[key])
        known[parent, step] = known[key]
    return known[parent, step]


def _assign(step: Step, position: int) -> tuple[Shortcut, str, Hashable]:
    """A final step's shortcut, its route, and a key that is equal for the steps served with it."""
    try:
        found = find_shortcut(step)
    except Declined as reason:
        return REFIT, refit_route(reason), position
    if found is None:
        return REFIT, REFIT.name, position
    shortcut, varied = found
    return shortcut, shortcut.name, step.key(varied)
