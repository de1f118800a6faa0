"""The coverage study's replications as tables, with each target."""

import numpy as np
import pandas as pd
from replicate import LEVELS
from scenarios import SCENARIOS

NESTED_SPLITS = 260
SHARES = ("beats", "plainly beats", "best_tied", *(f"covered at {level}" for level in LEVELS))


def summarise(scenario, rows):
    ours, nested, wald = (rows[rows.interval == name].set_index("index") for name in ("corrected", "nested", "wald"))
    errors, sign = ours.value - ours.truth, ours.sign.iloc[0]
    size = ours.truth.mean() if sign > 0 else 1 - ours.truth.mean()
    # The oracle knows the central 95% of the errors. Blom's quantiles do not shrink it when the runs are few.
    oracle = np.ptp(np.quantile(errors, [0.025, 0.975], method="normal_unbiased"))
    with np.errstate(divide="ignore", invalid="ignore"):
        return {
            "name": scenario.name,
            "hard": scenario.hard,
            "runs": len(ours),
            "covered": ours.covered.mean(),
            "to_oracle": ours.width.median() / oracle,
            "narrowest": ours.width.min(),
            "unbounded": np.isinf(ours.width).mean(),
            "gaussian": scenario.gaussian,
            "bias": sign * errors.mean() / size,
            "bias_counts": not (scenario.hard or scenario.pure_noise) and ours.rows.median() >= 50 and size >= 0.04,
            "curse_removed": 1 - errors.mean() / (ours.cv - ours.truth).mean(),
            "pure_noise": scenario.pure_noise,
            "auto": scenario.models == "auto",
            "splits": ours.splits.mean(),
            "to_nested": ours.width.reindex(nested.index).median() / nested.width.median(),
            "to_wald": ours.width.reindex(wald.index).median() / wald.width.median(),
            **{name: ours[name].mean() for name in SHARES},
        }


def show(value, form):
    return "" if np.isnan(value) else "Unbounded" if np.isinf(value) else format(value, form)


def print_scenarios(table):
    print("\n| Scenario | Runs | Covered, % | Width / oracle's | Bias |\n|---|--:|--:|--:|--:|")
    for row in table.itertuples():
        covered = f"{100 * row.covered:.1f} ± {100 * np.sqrt(row.covered * (1 - row.covered) / row.runs):.1f}"
        cells = [f"{'Hard: ' * row.hard}{row.name}", row.runs, covered, show(row.to_oracle, ".2f")]
        print("| " + " | ".join(map(str, [*cells, show(row.bias, "+.1%")])) + " |")


def print_targets(fixed, drawn, rows):
    both, regular, noise = pd.concat([fixed, drawn]), fixed[~fixed.hard], fixed[fixed.pure_noise]
    shortfall = (0.95 - regular.covered) / np.sqrt(0.95 * 0.05 / regular.runs)
    bounded = fixed.to_oracle[np.isfinite(fixed.to_oracle)]
    narrow = regular[~regular.name.str.contains("p = 80")]  # those two are given more folds
    targets = [
        ("Random problems: mean coverage", drawn.covered.mean(), ".1%", 0.95, 1),
        ("Random problems covered at least 90% of the time", (drawn.covered >= 0.9).mean(), ".1%", 0.95, 1),
        ('Random problems with `"auto"`: mean coverage', drawn.covered[drawn.auto].mean(), ".1%", 0.95, 1),
        ("Fixed scenarios: mean coverage", regular.covered.mean(), ".1%", 0.95, 1),
        ("Largest shortfall from 95%, in standard errors", shortfall.max(), ".1f", 2.5, -1),
        ("Lowest coverage, hard scenarios", fixed.covered[fixed.hard].min(), ".1%", 0.9, 1),
        ("Width over the oracle's, median of all", both.to_oracle.median(), ".2f", 1.35, -1),
        ("Width over the oracle's, widest bounded scenario", bounded.max(), ".2f", 2.5, -1),
        *(
            (f"Mean coverage at the {level:.0%} level", both[f"covered at {level}"].mean(), ".1%", target, direction)
            for level in LEVELS
            for target, direction in ((level, 1), (level + 0.07, -1))
        ),
        ("Unbounded with Gaussian noise, worst scenario", fixed.unbounded[fixed.gaussian].max(), ".1%", 0.02, -1),
        ("Intervals of zero width", float((both.narrowest <= 0).sum()), ".0f", 0, -1),
        ("Width over `nested`'s, median of regular scenarios", regular.to_nested.median(), ".2f", 1.1, -1),
        ("Splits over `nested`'s, worst with under 80 columns", narrow.splits.max() / NESTED_SPLITS, ".3f", 0.05, -1),
        ("Width over `wald`'s at n = 10,000", fixed.to_wald.max(), ".2f", 1.15, -1),
        ("Largest bias, from 50 rows and 4% error", fixed.bias[fixed.bias_counts].abs().max(), ".1%", 0.05, -1),
        ("Winner's curse removed, worst of pure noise", noise.curse_removed.min(), ".0%", 0.65, 1),
        ("`beats_baseline`, worst of pure noise", noise.beats.max(), ".1%", 0.05, -1),
        (
            "`beats_baseline`, where the whole interval does",
            rows.beats[rows["plainly beats"] > 0].mean(),
            ".1%",
            0.9,
            1,
        ),
        ("Truly best candidate tied, worst scenario", fixed.best_tied.min(), ".1%", 0.95, 1),
    ]
    print("\n| Measure | Result | Target |\n|---|---|---|")
    for name, value, form, target, direction in targets:
        missed, result = " **missed**" * bool(direction * (value - target) < 0), show(value, form) or "Not run"
        print(f"| {name} | {result} | at {'least' if direction > 0 else 'most'} {target:{form}}{missed} |")
    print(f"\n{len(drawn)} random problems, {drawn.runs.sum():,} runs; standard error {drawn.covered.sem():.1%}.")


def print_tables(rows, drawn):
    rows = rows.reindex(columns=rows.columns.union([*SHARES, "cv"])).astype(dict.fromkeys(SHARES, float))
    print(f"{rows.value.isna().sum()} of {len(rows):,} runs were refused.")
    rows = rows[rows.value.notna()]
    rows = rows.assign(covered=(rows.low <= rows.truth) & (rows.truth <= rows.high), width=rows.high - rows.low)
    run = set(rows.scenario[rows.interval == "corrected"])
    scenarios = [each for each in (*SCENARIOS, *drawn) if each.name in run]
    table = pd.DataFrame([summarise(each, rows[rows.scenario == each.name]) for each in scenarios])
    if len(table):
        is_drawn = table.name.isin([each.name for each in drawn])
        print_scenarios(table)
        print_targets(table[~is_drawn], table[is_drawn], rows)
