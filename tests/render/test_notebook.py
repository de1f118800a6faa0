import numpy as np
import pandas as pd
from pages import Page

from outsample.core.notes import Note
from outsample.render.markup import fragment


def test_a_fragment_holds_the_sentences_the_table_and_the_notes():
    table = pd.DataFrame({"name": ["a", "b"], "rows": [3, 4], "cv": [0.5, np.nan], "error": [None, None]})
    notes = [Note("x", "Mind `this`."), Note("y", "Did that.", "changed")]
    page = Page(fragment(["Use a.", "It is fine."], table, notes))
    assert page.within("strong") == ["Use a.", "Changed.", "Careful."]
    assert page.within("th") == ["name", "rows", "cv"]
    assert page.within("td") == ["a", "3", "0.5000", "b", "4"]
    assert page.within("code") == ["this"]


def test_a_long_table_is_cut_and_says_so():
    page = Page(fragment(["Many."], pd.DataFrame({"n": range(1000)}), []))
    assert len(page.within("td")) == 40
    assert "960 more rows" in page.text
