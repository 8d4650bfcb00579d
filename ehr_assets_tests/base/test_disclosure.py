from ehr_assets.base.disclosure import Disclosure
from ehr_assets.base.spreadsheets import as_text


def test_small_counts_are_hidden_and_the_rest_rounded():
    counts = [Disclosure().count(n) for n in (0, 1, 10, 13, 17, 12_348)]

    assert counts == ["0", "<=10", "<=10", "15", "15", "12,350"]
    assert Disclosure(is_exact=True).count(3) == "3"


def test_percentages_come_from_the_rounded_counts():
    assert Disclosure().percent(26, 99) == "25.0%"
    assert Disclosure().percent(1, 99) == "<=10.0%"


def test_a_formula_stays_text_and_a_negative_id_stays_itself():
    assert [as_text(cell) for cell in ("=1+1", "@a", "-2+cmd", "-321", -1.5)] == [
        "'=1+1",
        "'@a",
        "'-2+cmd",
        "-321",
        -1.5,
    ]
