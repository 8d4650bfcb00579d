"""What really befalls an adult: chronic conditions, heart failure and death. The chart shows only part."""

from dataclasses import dataclass

import numpy as np

from ehr_assets.demo import codes
from ehr_assets.demo.people import END_YEAR, FIRST_YEAR, for_some


@dataclass(frozen=True)
class Chronic:
    diagnosis: codes.Diagnosis
    drug: codes.Drug | None
    median_onset_age: float
    """For a rare condition it is far beyond a lifetime."""
    years_earlier_per_bmi: float = 0
    years_earlier_if_smoker: float = 0
    heart_hazard_ratio: float = 1


CHRONIC = {
    "hypertension": Chronic(codes.HYPERTENSION, codes.LISINOPRIL, 66, 1.2, 2, 1.5),
    "hyperlipidaemia": Chronic(codes.HYPERLIPIDAEMIA, codes.ATORVASTATIN, 74, 0.6),
    "diabetes": Chronic(codes.TYPE_2_DIABETES, codes.METFORMIN, 96, 1.6, 2, 1.5),
    "coronary": Chronic(codes.CORONARY_DISEASE, codes.CLOPIDOGREL, 93, 0.4, 10, 2.5),
    "fibrillation": Chronic(codes.ATRIAL_FIBRILLATION, codes.WARFARIN, 98, 0.4, 2, 2.6),
    "valve": Chronic(codes.VALVE_DISEASE, None, 108, heart_hazard_ratio=2.5),
    "kidney": Chronic(codes.KIDNEY_DISEASE, None, 99, 0.4, 3, 1.9),
    "copd": Chronic(codes.COPD, codes.ALBUTEROL, 112, 0, 28, 1.5),
    "hypothyroidism": Chronic(codes.HYPOTHYROIDISM, codes.LEVOTHYROXINE, 102),
    "reflux": Chronic(codes.REFLUX, codes.OMEPRAZOLE, 92, 0.6),
    "depression": Chronic(codes.DEPRESSION, codes.SERTRALINE, 98, 0, 8),
    "arthritis": Chronic(codes.OSTEOARTHRITIS, codes.NAPROXEN, 88, 0.8, 0, 1.2),
}
MEAN_BMI = 29
SMOKING = {"never smoker": 0.53, "former smoker": 0.29, "current smoker": 0.18}


@dataclass(frozen=True)
class Health:
    """One element for each patient. An infinite year is never."""

    bmi: np.ndarray
    systolic_mmhg: np.ndarray
    smoking: np.ndarray
    onsets: dict[str, np.ndarray]
    strain: np.ndarray
    """When the heart starts to struggle, a few years before it fails."""
    oedema: np.ndarray
    breathlessness: np.ndarray
    heart_failure: np.ndarray
    dies: np.ndarray


def draw_health(
    born: np.ndarray, joins: np.ndarray, diabetic_by: float | np.ndarray, rng: np.random.Generator
) -> Health:
    n = len(born)
    bmi = 17 + rng.gamma(5, (MEAN_BMI - 17) / 5, n)
    systolic_mmhg = rng.normal(124 + 0.4 * (bmi - MEAN_BMI), 10)
    smoking = rng.choice(list(SMOKING), n, p=list(SMOKING.values()))
    is_smoker = smoking == "current smoker"
    years_aged_early = rng.normal(0, 6, n)  # Shared by all conditions, so that they cluster.
    onsets = {
        name: born
        + rng.logistic(chronic.median_onset_age, 10, n)
        - chronic.years_earlier_per_bmi * (bmi - MEAN_BMI)
        - chronic.years_earlier_if_smoker * is_smoker
        - years_aged_early
        for name, chronic in CHRONIC.items()
    }
    onsets["diabetes"] = np.minimum(onsets["diabetes"], diabetic_by)

    own_log_hazard = 0.04 * (bmi - MEAN_BMI) + 0.03 * (systolic_mmhg - 124) + 0.4 * is_smoker
    strain = _draw_strain(born, onsets, own_log_hazard, rng)
    heart_failure = strain + rng.uniform(1.5, 4.5, n)

    # Order matters: under strain the ankles swell before the breath goes, and in a harmless spell, after.
    harmless = for_some(rng.uniform(FIRST_YEAR, END_YEAR, n), 0.6, rng)
    is_warned = np.isfinite(strain) & (rng.random(n) < 0.5)
    lag_years = rng.uniform(0.3, 0.9, n)
    oedema = np.where(is_warned, strain, harmless + lag_years)
    breathlessness = np.where(is_warned, strain + lag_years, harmless)

    # Gompertz mortality, doubling every eight years of age.
    hazard_on_joining = 0.007 * np.exp((joins - born + years_aged_early - 65) / 11.5)
    dies = joins + 11.5 * np.log1p(rng.exponential(1, n) / (11.5 * hazard_on_joining))
    dies = np.minimum(dies, np.maximum(heart_failure, joins) + rng.gamma(2, 4, n))
    return Health(bmi, systolic_mmhg, smoking, onsets, strain, oedema, breathlessness, heart_failure, dies)


def _draw_strain(
    born: np.ndarray, onsets: dict[str, np.ndarray], own_log_hazard: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    years = np.arange(FIRST_YEAR - 5, END_YEAR)[:, None]
    log_hazard = np.log(0.0045) + 0.03 * (years - born - 65) + own_log_hazard
    for name, chronic in CHRONIC.items():
        log_hazard += np.log(chronic.heart_hazard_ratio) * (onsets[name] < years)
    is_struck = rng.exponential(1, log_hazard.shape) < np.exp(log_hazard)
    return np.where(is_struck, years, np.inf).min(axis=0) + rng.random(len(born))
