"""The ways in which people space out phone and ID numbers."""

import pytest

from weibo_pulse.core.text import readable


@pytest.mark.parametrize(
    "number",
    [
        *("138\u30001234\u30005678", "138&nbsp;1234&nbsp;5678", "138  1234  5678", "1381 234 5678"),
        *("138_1234_5678", "1381234567813912345678", "027 - 87654321", "027~87654321"),
        *("420106 1990 0101 1234", "420106-19900101-1234"),
    ],
)
def test_a_spaced_number_is_masked(number):
    assert readable(f"求助{number}谢谢") == "求助********谢谢"


@pytest.mark.parametrize(("words", "number"), [("【联系方式】", "87654321"), ("电话：", "8765-4321")])
def test_a_local_number_is_masked_after_words_that_announce_it(words, number):
    assert readable(words + number) == f"{words}********"


@pytest.mark.parametrize("text", ["手机2019-2020款", "29631-1795-871", "202002062130", "137 87 70 65 52"])
def test_other_figures_stay(text):
    assert readable(text) == text
