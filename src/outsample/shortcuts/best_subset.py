"""One search for the best subsets serves every size and criterion."""

from collections.abc import Collection, Sequence

import numpy as np

from outsample.core.errors import InputError
from outsample.core.outputs import Outputs
from outsample.core.step import Step
from outsample.models.best_subset import BestSubsetRegressor
from outsample.models.subset_terms import as_table
from outsample.shortcuts.protocol import ANY, Declined, Fold, OneTargetShortcut


class SharedSearch(OneTargetShortcut):
    name = "shared subset search"
    verified = {BestSubsetRegressor: dict.fromkeys(BestSubsetRegressor().get_params(), ANY)}

    def claim(self, step: Step) -> Collection[str]:
        return ("size", "criterion")

    def predict_one(self, steps: Sequence[Step], fold: Fold) -> Outputs:
        try:
            path = steps[0].build().search(fold.train, fold.target.labels[0])
        except InputError:
            raise Declined("the search cannot run") from None
        test = as_table(fold.test)
        values, declined = np.zeros((len(steps), 1, len(test))), {}
        for at, step in enumerate(steps):
            try:
                values[at, 0] = path.pick(step["size"], step["criterion"]).predict(test)
            except InputError:
                declined[at] = "there is no such subset"
        return Outputs(values, declined=declined)
