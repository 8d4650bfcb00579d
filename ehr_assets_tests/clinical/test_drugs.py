import pytest

from ehr_assets.clinical.drugs import ingredient_from_name


@pytest.mark.parametrize(
    ("name", "ingredient"),
    [
        ("Metformin hydrochloride 500 MG Oral Tablet", "metformin"),
        ("24 HR metFORMIN HCl 500 MG Extended Release Oral Tablet [Glucophage]", "metformin"),
        ("MetFORMIN XR (Glucophage XR)", "metformin"),
        ("metformin 500mg tab", "metformin"),
        ("NDA020503 200 ACTUAT Albuterol 0.09 MG/ACTUAT Metered Dose Inhaler", "albuterol"),
        ("Oxycodone Hydrochloride 5 MG / Acetaminophen 325 MG Oral Tablet", "acetaminophen / oxycodone"),
        ("oxycodone/acetaminophen 5/325", "acetaminophen / oxycodone"),
        ("Insulin Glargine 100 UNT/ML Injectable Solution", "insulin glargine"),
        ("Losartan Potassium", "losartan"),
        ("Potassium Chloride (Powder)", "potassium chloride"),
        ("0.9% Sodium Chloride", "sodium chloride"),
        ("Vitamin B 12 5 MG/ML Injectable Solution", "vitamin b12"),
        ("Vitamin K 10 MG", "vitamin k"),
        ("5-Fluorouracil 50 MG/ML", "5-fluorouracil"),
        ("123456", None),
        ("", None),
    ],
)
def test_ingredient_from_name(name, ingredient):
    assert ingredient_from_name(name) == ingredient
