"""Plain refitting: the shortcut of last resort."""

from collections.abc import Collection, Sequence

from outsample.core.outputs import Outputs
from outsample.core.step import Step
from outsample.shortcuts.protocol import Fold, OneTargetShortcut


class Refit(OneTargetShortcut):
    name = "refit"
    verified = {}

    def claim(self, step: Step) -> Collection[str]:
        return ()

    def predict_one(self, steps: Sequence[Step], fold: Fold) -> Outputs:
        model = steps[0].fit(fold.train, fold.target.labels[0], fold.weights)
        return fold.ask(model)


REFIT = Refit()
