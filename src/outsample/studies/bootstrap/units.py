"""What the jackknife leaves out at a time: a row, a group, or a block of consecutive times."""

from dataclasses import dataclass

import numpy as np

from outsample.core.arrays import Ints
from outsample.core.errors import InputError
from outsample.core.notes import counted
from outsample.core.resamples import Drawn, make_resamples
from outsample.studies.bootstrap.intervals import LeftOut, merged_units
from outsample.studies.bootstrap.sample import Sample
from outsample.studies.bootstrap.statistic import Statistic


@dataclass(frozen=True, eq=False)
class Units:
    """Each row's unit, each unit's stratum, and a unit in plain words."""

    of_row: Ints
    strata: Ints
    noun: str

    def __len__(self) -> int:
        return len(self.strata)

    def __str__(self) -> str:
        n_strata = int(self.strata.max()) + 1
        return counted(len(self), self.noun) + f" in {n_strata:,} strata" * (n_strata > 1)

    def leave_out(self, statistic: Statistic) -> LeftOut:
        return LeftOut(statistic.without(self.of_row), self.strata)

    def merged(self, most: int, rng: np.random.Generator) -> "Units":
        merged, strata = merged_units(self.strata, most, rng)
        return Units(merged[self.of_row], strata, self.noun)


def make_units(sample: Sample, block: int | None) -> Units:
    """The units that a bootstrap of this sample draws. Its blocks overlap, and these do not."""
    scheme = make_resamples(
        2, len(sample), 0, groups=sample.groups, strata=sample.strata, time=sample.time, block=block
    )
    assert isinstance(scheme, Drawn)
    of_row = np.arange(len(sample)) if scheme.units is None else scheme.units
    noun = "row" if scheme.units is None else "group"
    if scheme.block is not None:
        of_row, noun = of_row * (scheme.n_units // scheme.block) // scheme.n_units, "block"
    count = int(of_row.max()) + 1
    if count < 2:
        raise InputError("Resampling needs at least 2 groups, and all the rows are in one. Leave out `groups`.")
    strata = np.zeros(count, dtype=np.intp) if scheme.strata is None else scheme.strata
    if strata.max() + 1 == count:
        raise InputError(f"Each of the `strata` holds one {noun}, so there is nothing to resample. Use fewer strata.")
    return Units(of_row, strata, noun)
