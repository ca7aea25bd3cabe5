from datetime import date

import pytest

from bmad_plus.language.dates import take_out_period


@pytest.mark.parametrize(
    "question, first, last",
    [
        ("the Windows 2019 crash in March 2031", "2031-03-01", "2031-03-31"),
        ("port 2049 trouble 2031-02", "2031-02-01", "2031-02-28"),
        ("the Windows 2019 crash in 2030", "2030-01-01", "2030-12-31"),
        ("in March of 2030", "2030-03-01", "2030-03-31"),
        ("in December", "2030-12-01", "2030-12-31"),
    ],
)
def test_a_period_takes_its_own_year_before_another_number_of_the_question(question, first, last):
    period, _ = take_out_period(question, date(2031, 5, 5))
    assert (str(period.first), str(period.last)) == (first, last)
