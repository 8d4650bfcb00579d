import csv
import re
from dataclasses import replace

import polars as pl
import pytest

from ehr_assets.base.disclosure import Disclosure
from ehr_assets.report.wording import remainder

EXACT_COUNTS = {1233, 4447, 1229, 4441, 1012, 3998, 203, 152, 911, 379, 77773, 178, 987}


def numbers_in(report):
    """Whole numbers that a reader sees, without the drawings' coordinates."""
    pages = [
        re.sub(r"<style.*?</style>|<[^>]*>", " ", text, flags=re.S)
        for name, text in report.files.items()
        if ".csv" not in name
    ]
    cells = [
        cell
        for name, text in report.files.items()
        if ".csv" in name
        for row in csv.reader(text.splitlines())
        for cell in row
    ]
    return {
        int(each.replace(",", "")) for each in re.findall(r"(?<![\d.])\d+(?:,\d{3})*(?![\d.])", " ".join(pages + cells))
    }


def test_no_exact_count_is_shown_unless_asked_for(findings, render):
    assert not numbers_in(render(findings())) & EXACT_COUNTS
    assert numbers_in(render(findings(disclosure=Disclosure(is_exact=True)))) >= EXACT_COUNTS


@pytest.mark.parametrize("secret", ["kuru", "rare race", "77.7", "0.6789"])
def test_names_and_means_of_ten_patients_or_fewer_are_withheld(findings, render, secret):
    assert secret not in render(findings()).everything.lower()
    assert secret in render(findings(disclosure=Disclosure(is_exact=True))).everything.lower()


def test_shares_and_differences_come_from_rounded_counts(findings, render):
    report = render(findings())

    gout = next(csv.DictReader(report.files["characteristics.csv"].splitlines()))
    cases, others = 50 / 205, 380 / 3795
    pooled = ((cases * (1 - cases) + others * (1 - others)) / 2) ** 0.5
    assert (gout["n_cases"], float(gout["case_mean"])) == ("50", round(cases, 4))
    assert float(gout["standardised_difference"]) == pytest.approx((cases - others) / pooled, abs=1e-4)
    assert "440 rows left out" in report.files["flow.svg"]  # 4,440 less 4,000, where 443 were
    assert "in 9.9% of rows" in report.html  # 440 / 4,440, where it was 10.0%
    assert "before birth,<=10" in report.files["rejections.csv"]


@pytest.mark.parametrize(
    ("total", "part", "shown"),
    [
        (102, 98, "<=10"),
        (100, 100, "<=10"),
        (103, 52, "55"),
        (100, 4, "all but <=10"),
        (7, 3, "<=10"),
        (52, 0, "50"),
    ],
)
def test_a_remainder_gives_no_count_away(total, part, shown):
    assert remainder(Disclosure(), total, part) == shown


def test_a_handful_of_tested_cases_leaves_only_auroc(findings, render):
    found = findings()
    few = replace(found.main, sizes=found.main.sizes.with_columns(n_case_patients=8))

    report = render(replace(found, main=few))

    assert "0.812" in report.html
    assert "outcomes for every 100" in render(found).html
    assert "outcomes for every 100" not in report.html
    assert "Only &lt;=10 of the patients tested" in report.html


def test_files_named_after_patients_are_not_listed(findings, render):
    found, names = findings(), [f"Jane_Doe_{i}.json" for i in range(40)]
    quality = found.extract.quality.drop("source").join(pl.DataFrame({"source": names}), how="cross")

    report = render(replace(found, extract=replace(found.extract, quality=quality, ignored=names)))

    assert "Jane" not in report.everything
    assert "40 of its files were not read" in report.html


def test_the_day_of_the_last_event_is_not_shown(findings, render):
    report = render(findings())

    assert "ends in December 2024" in report.html
    assert "12-17" not in report.everything
