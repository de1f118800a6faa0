"""Seeded random tables survive a round trip, and any bytes give a table or an InputError.

Set OUTSAMPLE_FUZZ to a multiple, such as 100, for a longer run.
"""

import gzip
import io
import os
import random

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from outsample.core.errors import InputError
from outsample.reading.table import read_table

pytestmark = pytest.mark.filterwarnings("error")

EFFORT = int(os.environ.get("OUTSAMPLE_FUZZ", "1"))
PIECES = [
    *',,,,;;\t|""  \n\n\n\r.-0123x%$(\0\x1a\ufeff²٣é',
    *[
        "1.5",
        "1,234",
        "1e999",
        "inf",
        "NA",
        "Total",
        "true",
        "007",
        "9" * 30,
        "sep=",
        "\r\n",
        "1e",
        "Source: ",
    ],
    *["2024-01-02", "01/02/03", "31.12.9999", " 23:59:61", "T10:00+99", "1 May 0001", "Unnamed: 0"],
]
OPTIONS = [{}] * 6 + [
    {"header": "none"},
    {"header": 2},
    {"decimal": ","},
    {"delimiter": "space"},
    {"date_order": "ymd"},
    {"rename_duplicates": True, "missing": ["1"], "text": ["x"]},
]


def random_table(rng):
    rows = rng.integers(5, 40)
    words = ["red", "Crème brûlée", "a;b", "c, d", 'say "hi"', "two\nlines", "x|y", "None"]
    makers = [
        lambda: rng.integers(-(10**6), 10**6, rows),
        lambda: rng.normal(size=rows) * 10.0 ** rng.integers(-8, 8),
        lambda: np.where(np.arange(rows) % 4 == 1, np.nan, rng.normal(size=rows)),
        lambda: rng.choice(words, rows),
        lambda: rng.random(rows) < 0.5,
        lambda: [f"{code:06}" for code in rng.integers(0, 9999, rows)],
        lambda: np.datetime64("1990-01-01", "us") + rng.integers(0, 10**4, rows).astype("timedelta64[D]"),
    ]
    kinds = [0, *rng.integers(0, len(makers), rng.integers(1, 6))]
    return pd.DataFrame({f"field {place}": makers[kind]() for place, kind in enumerate(rng.permutation(kinds))})


@pytest.mark.parametrize("seed", range(10))
def test_any_table_in_any_dialect_comes_back(seed):
    rng = np.random.default_rng(seed)
    for _ in range(15 * EFFORT):
        table = random_table(rng)
        end = str(rng.choice(["\n", "\r\n"]))
        content = rng.choice(["", f"Report{end}{end}"]) + table.to_csv(
            sep=str(rng.choice(list(",;\t|"))),
            decimal=str(rng.choice(list(".,"))),
            na_rep=str(rng.choice(["", "NA", "?"])),
            index=rng.random() < 0.3,
            lineterminator=end,
            date_format=str(rng.choice(["%Y-%m-%d", "%d.%m.%Y", "%b %d, %Y"])),
        )
        data = content.encode(rng.choice(["utf-8", "utf-8-sig", "utf-16", "cp1252"]))
        pd.testing.assert_frame_equal(read_table(io.BytesIO(data)), table)


def assert_table_or_refusal(data, **options):
    try:
        frame = read_table(io.BytesIO(data), **options)
    except InputError:
        return
    assert frame.size, data
    assert frame.columns.is_unique, data
    assert all(dtype == pd.Series(["text"]).dtype or dtype.kind in "ifbM" for dtype in frame.dtypes), data


@settings(derandomize=True, database=None, deadline=None, max_examples=100 * EFFORT)
@given(st.sampled_from([b"", b"\x1f\x8b", b"PK\x03\x04", b"PAR1", b"\xff\xfe", b"a,b\n"]), st.binary())
def test_arbitrary_bytes(start, rest):
    assert_table_or_refusal(start + rest)


def test_jumbles_of_meaningful_pieces():
    rng = random.Random(0)
    for _ in range(1000 * EFFORT):
        start = rng.choice(["", "x,y\n", "x;y;z\n1;2;3\n4;5;6\n", ",x\n1,2\n2,3\n3,4\n"])
        content = start + "".join(rng.choices(PIECES, k=rng.randrange(30)))
        assert_table_or_refusal(content.encode(), **rng.choice(OPTIONS))


def as_xlsx(table):
    stream = io.BytesIO()
    table.to_excel(stream)
    return stream.getvalue()


@pytest.mark.parametrize(
    ("save", "trials"),
    [
        (lambda table: table.to_csv().encode(), 200),
        (lambda table: gzip.compress(table.to_csv().encode(), mtime=0), 50),
        (lambda table: table.to_parquet(compression=None), 200),
        (as_xlsx, 30),
    ],
    ids=["csv", "gzip", "parquet", "xlsx"],
)
def test_damaged_files(save, trials):
    rng = random.Random(0)
    sound = save(random_table(np.random.default_rng(3)))
    for _ in range(trials * EFFORT):
        data = bytearray(sound)
        for _ in range(rng.randint(1, 4)):
            data[rng.randrange(len(data))] = rng.randrange(256)
        assert_table_or_refusal(bytes(data[: rng.choice([None, None, rng.randrange(len(data))])]))
