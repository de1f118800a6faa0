from outsample.core.interval import Interval
from outsample.render.figure import literal
from outsample.render.text import printable, shortened, with_interval


def test_long_names_that_differ_at_the_end_stay_distinct():
    names = [f"a rather long name for a product, number {n}" for n in range(100)]
    assert len({literal(name, 16) for name in names}) == 100
    assert {len(shortened(name, limit)) - limit for name in names for limit in (15, 16)} == {0}
    assert shortened("short", 5) == "short"


def test_printable_text_can_be_encoded_and_put_in_xml():
    assert printable("a\udc80\uffff\x1b").encode() == rb"a\udc80\uffff\x1b"


def test_a_verdict_gives_no_more_figures_than_the_interval_supports():
    assert with_interval(Interval(331_001, 174_914, 993_316, 1), 0.95) == "330,000 (95% interval 170,000 to 990,000)"
    assert with_interval(Interval(0.0051, 0.0028, 0.00996, 1), 0.95) == "0.0051 (95% interval 0.0028 to 0.010)"
