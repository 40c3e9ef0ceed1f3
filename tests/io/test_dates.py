from datetime import date

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tf_retina import RetinaError
from tf_retina.io.dates import read_date, shared_orders

DAYS = st.dates(date(1990, 1, 1), date(2060, 1, 1))
PLAIN = ("%Y-%m-%d", "%Y/%m/%d", "%Y%m%d", "%d %b %Y", "%d-%b-%y", "%B %d, %Y", "%A, %d %B %Y")


@given(DAYS, st.sampled_from(PLAIN), st.sampled_from(("", " 00:00:00", "T14:30:00Z", " 2:05 PM")))
def test_a_date_with_one_reading_is_read_whatever_the_order(day, form, time):
    assert read_date(day.strftime(form) + time) == read_date(day.strftime(form), ["mdy"]) == day


@given(
    st.lists(DAYS, min_size=1), st.sampled_from(("%d/%m/%Y", "%m/%d/%Y", "%d.%m.%y", "%y-%m-%d"))
)
def test_a_column_is_read_rightly_or_not_at_all(days, form):
    texts = [day.strftime(form) for day in days]
    for day, text in zip(days, texts, strict=True):
        try:
            assert read_date(text, shared_orders(texts)) == day
        except RetinaError as error:
            assert "ambiguous" in str(error)


def test_one_plain_date_settles_a_column_unless_another_gainsays_it():
    assert read_date("03/04/2021", shared_orders(["25/03/2020", "2020-01-01"])) == date(2021, 4, 3)
    with pytest.raises(RetinaError, match="could be 2021-03-04 or 2021-04-03"):
        read_date("03/04/2021", shared_orders(["25/03/2020", "03/25/2020"]))


@pytest.mark.parametrize("text", ["2021-02-30", "44289", "soon", "03/2021", "1/2/3", "0021-04-03"])
def test_what_is_no_date_is_refused(text):
    with pytest.raises(RetinaError, match="expected a date"):
        read_date(text)
