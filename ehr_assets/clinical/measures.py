"""The measures whose units and plausible ranges we know."""

import re
from collections.abc import Mapping
from dataclasses import dataclass


@dataclass(frozen=True)
class Conversion:
    """The standard value is `factor * value + offset`, rounded to `decimals`."""

    factor: float = 1
    offset: float = 0
    decimals: int = 6
    """Six removes only floating-point noise, so that 65 in is exactly 165.1 cm."""


@dataclass(frozen=True)
class Measure:
    label: str
    loinc: tuple[str, ...]
    unit: str
    """The unit of every kept value."""
    conversions: Mapping[str, Conversion]
    """Keyed by `unit_key`."""
    plausible: tuple[float, float]
    """The lowest and highest value kept, in the standard unit."""
    levels: tuple[float, float] | None = None
    """Low is below the first and high is above the second; a value on a limit is normal."""
    unmistakable: tuple[float, float] | None = None
    """The range in which a value with no unit can only be in the standard one, if there is such a range."""


def unit_key(spelling: str) -> str:
    """A unit without what its spellings differ in: case, spaces, dots, brackets and the word 'per'."""
    spelling = re.sub(r"\bper\b", "/", spelling.casefold()).replace("²", "2")
    return re.sub(r"[\s.^*_()\[\]{}°º]", "", spelling)


def _spelt(spellings: str, factor: float = 1, offset: float = 0, decimals: int = 6) -> dict[str, Conversion]:
    return dict.fromkeys(map(unit_key, spellings.split()), Conversion(factor, offset, decimals))


def _mg_dl(per_mmol_l: float, decimals: int = 6) -> dict[str, Conversion]:
    molar = _spelt("mmol/L mM millimole/liter", per_mmol_l, decimals=decimals)
    return _spelt(MG_DL) | _spelt("g/L", 100) | molar


def _between(low: float, high: float) -> tuple[float, float]:
    """A range without its ends."""
    return round(low + 1e-6, 6), round(high - 1e-6, 6)


CM_PER_INCH = 2.54
KG_PER_POUND = 0.45359237
MG_DL = "mg/dL mg/dL(calc) mg% mg/100mL milligram/deciliter"
PER_MINUTE = "/min 1/min min-1 /minute bpm count/min counts/min"
PRESSURE = _spelt("mmHg torr millimetermercurycolumn") | _spelt("kPa", 7.50062, decimals=0)
# Whole numbers, as laboratories report them: 11.1 mmol/L has to reach 200 mg/dL.
GLUCOSE = _mg_dl(18.016, decimals=0)

MEASURES: dict[str, Measure] = {
    "hba1c": Measure(
        "HbA1c",
        ("4548-4", "17856-6", "4549-2", "17855-8", "59261-8"),
        "%",
        # Not rounded to one decimal, which would lift 47 mmol/mol over the diagnostic 6.5%.
        _spelt("% percent pct %Hb %HbA1c %A1c %NGSP %DCCT %total %totalHb %oftotalHgb")
        | _spelt("mmol/mol mmol/molHb mmol/molIFCC millimole/mole", 0.09148, 2.152),
        plausible=(3, 25),
        # From 20 up, a bare number is more likely a healthy result in mmol/mol.
        unmistakable=(3, 19.9),
    ),
    "height": Measure(
        "Height",
        ("8302-2",),
        "cm",
        _spelt("cm cms centimeter centimeters centimetre centimetres")
        | _spelt("m meter meters metre metres", 100)
        | _spelt("mm", 0.1)
        | _spelt('in [in_i] [in_us] ins inch inches inch(US) inch(international) "', CM_PER_INCH)
        | _spelt("ft [ft_i] [ft_us] foot feet", 12 * CM_PER_INCH),
        plausible=_between(25 * CM_PER_INCH, 100 * CM_PER_INCH),
        # Nobody is 100 inches tall. A bare 90 could be a toddler in cm or an adult in inches.
        unmistakable=(100, 254),
    ),
    "weight": Measure(
        "Weight",
        ("29463-7", "3141-9"),
        "kg",
        _spelt("kg kgs kilo kilos kilogram kilograms")
        | _spelt("g gm gram grams", 0.001)
        | _spelt("lb lbs [lb_av] [lb_us] pound pounds pound(US)", KG_PER_POUND)
        | _spelt("oz [oz_av] ounce ounces", KG_PER_POUND / 16),
        plausible=_between(5 * KG_PER_POUND, 1000 * KG_PER_POUND),
    ),
    "bmi": Measure(
        "BMI",
        ("39156-5",),
        "kg/m2",
        _spelt("kg/m2 kgm-2 kg/sqm kilogram/squaremeter"),
        plausible=(7, 200),
        levels=(20, 30),
        unmistakable=(7, 200),
    ),
    "systolic": Measure(
        "Systolic pressure", ("8480-6",), "mmHg", PRESSURE, (30, 350), (90, 140), unmistakable=(40, 350)
    ),
    "diastolic": Measure(
        "Diastolic pressure", ("8462-4",), "mmHg", PRESSURE, (10, 250), (60, 90), unmistakable=(20, 250)
    ),
    "pulse": Measure(
        "Pulse",
        ("8867-4",),
        "/min",
        _spelt(f"{PER_MINUTE} beat/min beats/min beats/minute"),
        plausible=(15, 350),
        levels=(60, 100),
        unmistakable=(15, 350),
    ),
    "respiration": Measure(
        "Respiratory rate",
        ("9279-1",),
        "/min",
        _spelt(f"{PER_MINUTE} breath/min breaths/min breaths/minute br/min insp/min resp/min rpm"),
        plausible=(2, 150),
        levels=(12, 20),
        unmistakable=(2, 150),
    ),
    "temperature": Measure(
        "Temperature",
        ("8310-5", "8331-1"),
        "°C",
        _spelt("C Cel ℃ degC celsius degreeC degreesC degreeCelsius degreesCelsius")
        | _spelt("F ℉ [degF] fahrenheit degreeF degreesF degreeFahrenheit degreesFahrenheit", 5 / 9, -160 / 9),
        plausible=(20, 46),
        unmistakable=(20, 46),
    ),
    "glucose": Measure("Glucose", ("2339-0", "2345-7"), "mg/dL", GLUCOSE, (5, 3000), unmistakable=(60, 3000)),
    "fasting_glucose": Measure("Fasting glucose", ("1558-6",), "mg/dL", GLUCOSE, (5, 3000), unmistakable=(60, 3000)),
    "hdl": Measure("HDL cholesterol", ("2085-9",), "mg/dL", _mg_dl(38.67), (1, 300), unmistakable=(10, 300)),
    "ldl": Measure(
        "LDL cholesterol",
        ("2089-1", "13457-7", "18262-6"),
        "mg/dL",
        _mg_dl(38.67),
        plausible=(1, 1500),
        unmistakable=(30, 1500),
    ),
    "cholesterol": Measure(
        "Total cholesterol", ("2093-3",), "mg/dL", _mg_dl(38.67), (20, 2500), unmistakable=(50, 2500)
    ),
    "triglycerides": Measure(
        "Triglycerides", ("2571-8",), "mg/dL", _mg_dl(88.57), (5, 20000), unmistakable=(40, 20000)
    ),
    "creatinine": Measure(
        "Creatinine",
        ("2160-0", "38483-4"),
        "mg/dL",
        _spelt(MG_DL) | _spelt("mg/L", 0.1) | _spelt("umol/L µmol/L micromol/L", 1 / 88.42),
        plausible=(0.05, 50),
        # From 15 up, a bare number could be a child's result in µmol/L.
        unmistakable=(0.2, 14.9),
    ),
}
