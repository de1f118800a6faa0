import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression

import outsample
from outsample.checks.table import Table
from outsample.checks.times import series_keys
from outsample.cli.app import main


def daily(n=240, slope=0.0, weekend=0.0, seed=0):
    rng, days = np.random.default_rng(seed), pd.date_range("2023-01-02", periods=n + 60)
    table = pd.DataFrame({"day": days, "price": rng.normal(size=len(days))})
    table["sales"] = table.price + slope * np.arange(len(days)) + weekend * (days.day_of_week >= 5)
    table["sales"] += rng.normal(size=len(days))
    return table[:n], table[n:]


def shops(months=60, seed=0):
    """Each shop has a yearly pattern of its own, which no sum of a shop's effect and a month's can follow."""
    rng, month, shop = np.random.default_rng(seed), *np.divmod(np.arange(months * 4), 4)
    sales = 100 + 20 * rng.normal(size=(4, 12))[shop, month % 12] + rng.normal(size=len(shop))
    dates = pd.date_range("2015-01-01", periods=months, freq="MS")[month]
    return pd.DataFrame({"month": dates, "town": np.array(list("abcd"))[shop], "sales": sales})


def rmse(result, new):
    return np.sqrt(np.mean((result.predict(new.drop(columns="sales")) - new.sales) ** 2))


@pytest.mark.parametrize("family", ["linear", "additive"])
@pytest.mark.parametrize("pattern", [{"slope": 0.05}, {"weekend": 4}])
def test_a_trend_or_a_season_is_followed_by_default(family, pattern):
    past, new = daily(**pattern)
    result = outsample.select(family, past, "sales", time="day")
    assert result.best.startswith(f"{family}+trend")
    assert result.features == ["day", "price"]
    assert rmse(result, new) < 1.35
    assert rmse(outsample.select(family, past, "sales", time="day", trend=False), new) > 1.8


def test_a_winner_without_the_trend_needs_no_dates():
    past, new = daily()
    result = outsample.select("linear", past, "sales", time="day")
    assert list(result.table.name) == ["linear", "linear+trend"]
    assert result.features == ["price"]
    expected = LinearRegression().fit(past[["price"]], past.sales).predict(new[["price"]])
    assert result.predict(new[["price"]]) == pytest.approx(expected)


def test_your_own_estimator_gets_the_times_only_when_asked():
    past = daily()[0].assign(day=np.arange(240))
    for trend, features in ((None, ["price"]), (False, ["price"]), (True, ["day", "price"])):
        assert outsample.select(LinearRegression(), past, "sales", time="day", trend=trend).features == features
    with pytest.raises(outsample.InputError, match="--trend needs --time"):
        outsample.select("linear", past, "sales", trend=True)


def test_dates_alone_are_enough():
    past, new = daily(slope=0.05)
    assert rmse(outsample.select("linear", past[["day", "sales"]], "sales", time="day"), new) < 1.8


def test_the_verdict_names_the_horizon_and_how_to_ask_about_the_same_groups():
    assert "up to 8 days ahead" in " ".join(str(outsample.select("linear", daily()[0], "sales", time="day")).split())
    text = " ".join(str(outsample.select("linear", shops(), "sales", time="month", groups="town")).split())
    assert "up to 2 months ahead" in text
    assert "--group none" in text


@pytest.mark.parametrize("spelling", ["dates", "text", "years", "count"])
def test_guessing_includes_the_same_month_last_year_in_each_series(spelling):
    table = shops()
    count = np.arange(len(table)) // 4
    times = {
        "dates": table.month,
        "text": table.month.astype(str),
        "years": (2015 + count / 12).round(3),
        "count": count,
    }
    result = outsample.select("linear", table.assign(month=times[spelling]), "sales", time="month")
    by_hand = [np.sqrt(np.mean(table.groupby("town").sales.diff(lag)[count >= 40] ** 2)) for lag in (12, 24)]
    assert result.baseline.value == pytest.approx(min(by_hand) if spelling == "count" else by_hand[0])
    assert not result.beats_baseline
    assert "earlier in each series" in " ".join(str(result).split())


def test_last_season_may_win_and_is_saved_and_refitted(tmp_path):
    table = shops(72)
    past, new = table[:240], table[240:].drop(columns="sales")
    result = outsample.select(["baseline", "linear"], past, "sales", time="month")
    assert result.best == "last-season-12"
    assert result.table.cv.min() == pytest.approx(result.baseline.value)
    result.save(tmp_path / "run")
    saved = outsample.load(tmp_path / "run")
    assert saved.predict(new) == pytest.approx(past.sales[-48:].to_numpy())
    assert saved.refit(table).predict(new) == pytest.approx(table.sales[-48:].to_numpy())
    assert saved.predict(new[:1].assign(town="new")) == pytest.approx(past.sales[-4:].mean())


def test_series_are_told_apart_by_the_columns_that_recur():
    time, cell = np.divmod(np.arange(600), 12)
    noise = np.random.default_rng(0).integers(9, size=600)
    table = pd.DataFrame({"stock": noise, "shop": cell // 3, "item": list("xyz") * 200, "holiday": time % 2})
    keys, series = series_keys(Table(table), time)
    assert set(keys) == {"shop", "item"}
    assert np.array_equal(series, cell)
    assert series_keys(Table(table[["stock"]]), time)[0] == ()


@pytest.mark.parametrize("indexed", [False, True])
def test_an_unnamed_date_becomes_the_time_when_the_future_is_worse(indexed):
    table = daily(slope=0.15)[0]
    table = table.assign(stock=np.sqrt(np.arange(240))).set_index("day") if indexed else table
    result = outsample.select("tree", table, "sales", cv=3 if indexed else "auto")
    assert "time_found" in {note.code for note in result.notes}
    assert result.estimate.subject == "later dates"
    assert outsample.select("tree", table, "sales", time="none").estimate.subject == "new rows"


def test_an_unnamed_date_is_left_alone_when_the_future_is_no_worse():
    assert outsample.select("tree", daily()[0], "sales").estimate.subject == "new rows"


@pytest.mark.parametrize(("options", "names"), [([], 2), (["--trend"], 1), (["--no-trend"], 1)])
def test_the_command_can_force_either_way(options, names, tmp_path, capsys):
    daily(slope=0.05)[0].to_csv(tmp_path / "sales.csv", index=False)
    main(["select", str(tmp_path / "sales.csv"), "--target", "sales", "--time", "day", "--models", "linear", *options])
    text = capsys.readouterr().out
    assert ("among 2" in text) == (names == 2)
    assert ("2 columns" in text) == (options != ["--no-trend"])


def test_dates_that_cannot_be_the_time_get_a_warning_instead():
    result = outsample.select("tree", daily(slope=0.15)[0], "sales", interval="wald")
    assert "possible_time" in {note.code for note in result.notes}


def test_rounding_error_does_not_make_a_date_the_time_and_sparse_events_keep_their_hour():
    rng = np.random.default_rng(0)
    when = pd.Timestamp("2023-01-01") + pd.to_timedelta(np.sort(rng.uniform(0, 400, 200)), "D")
    table = pd.DataFrame({"when": when, "x": rng.normal(size=200), "y": when.hour + when.minute / 60})
    assert "time_found" not in [note.code for note in outsample.select("linear", table, "y", n_jobs=1).notes]
    assert outsample.select("linear", table, "y", time="when", n_jobs=1).score("r2").value > 0.5
