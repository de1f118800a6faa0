"""The constants of the default interval and the paired tests that simulation set, and that nothing measures.

Change them only on the tuning half of benchmarks/coverage.
"""

# Scores on the left-out units vary 1.31 times as much as the mean of independent units would. Part of that margin is
# kept, for the dependence between folds, which fades as the units grow in number. These are the shares at `SIZES`.
SIZES = (200, 5000)
SHARE_KEPT_OF_ROWS = (0.87, 0.84)
SHARE_KEPT_OF_GROUPS_OR_TIMES = (1.0, 0.84)  # such units are few and uneven
PRECISION_FACTOR = 1.22  # small folds damp the spread of average precision

# The share of the correction for the choice that is applied, where the whole would overshoot.
CORRECTION_OF_CLASSES = 0.88  # a draw has fewer distinct rows to choose on
CORRECTION_OF_R_SQUARED = 0.5  # dividing by the sample's own variance already understates it

# A rival whose score varies this many times as much as the winner's lost by failing badly on a few rows. The draws
# that leave those rows out would pick it and charge its failure to the winner.
WILD_RIVAL = 2

# Least squares with d coefficients adds this times d / (n (n - d)) to the relative variance of its squared error.
CROWDING_WEIGHT = 4
MOST_CROWDING = 10  # at d = n the ratio has no limit
MOST_CROWDING_OF_CLASSES = 1  # a penalty holds a classifier's d well below its columns, and no training score tells it

MOST_FOLDS_COUNTED = 10  # with more folds, chance in their scores would swamp what they say about the fits

NEARLY_PERFECT = 0.1  # of a metric's range. Further off, a wide interval comes of few units and not of few mistakes

GAUSSIAN_SLOPE = 0.65  # the steepest that the tail of Gaussian errors commonly looks on a log-normal plot
HOPELESS = 10  # an upper end this many times the mean loss rests on extrapolation alone
UNSEEN_SURPRISES = 2  # confident mistakes that a sample with none of them may hide

# The folds share training rows, so cross-validated differences vary more than their rows suggest. Theory puts the
# factor between 1 and 1.41. It is highest where a few rows can swing the metric, and for a model that fits only noise.
DEPENDENCE_OF_VALUES = 1.15
DEPENDENCE_OF_ROW_LOSSES = 1.3
DEPENDENCE_OF_CLASS_RATES = 1.45
LEAST_DEPENDENCE_ON_NOISE = 1.3
