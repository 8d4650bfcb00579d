"""The real codes with which the synthetic hospital writes its records."""

from dataclasses import dataclass

from ehr_assets.clinical.measures import CM_PER_INCH, KG_PER_POUND


@dataclass(frozen=True)
class Diagnosis:
    icd9: str
    icd10: str


@dataclass(frozen=True)
class Drug:
    rxnorm: str
    name: str


@dataclass(frozen=True)
class Unit:
    """One way to write a result: `factor * value + offset`, from the measure's usual unit."""

    loinc: str
    name: str
    decimals: int = 0
    factor: float = 1
    offset: float = 0


type Measure = tuple[Unit, ...]
"""The usual unit, then any other that the hospital sometimes uses."""

HEART_FAILURE = Diagnosis("428.0", "I50.9")
SYSTOLIC_HEART_FAILURE = Diagnosis("428.22", "I50.22")
DIASTOLIC_HEART_FAILURE = Diagnosis("428.32", "I50.32")
HYPERTENSION = Diagnosis("401.9", "I10")
HYPERLIPIDAEMIA = Diagnosis("272.4", "E78.5")
CORONARY_DISEASE = Diagnosis("414.01", "I25.10")
ATRIAL_FIBRILLATION = Diagnosis("427.31", "I48.91")
VALVE_DISEASE = Diagnosis("424.1", "I35.0")
KIDNEY_DISEASE = Diagnosis("585.9", "N18.9")
COPD = Diagnosis("496", "J44.9")
HYPOTHYROIDISM = Diagnosis("244.9", "E03.9")
REFLUX = Diagnosis("530.81", "K21.9")
DEPRESSION = Diagnosis("311", "F32.9")
OSTEOARTHRITIS = Diagnosis("715.90", "M19.90")
OEDEMA = Diagnosis("782.3", "R60.0")
BREATHLESSNESS = Diagnosis("786.05", "R06.02")
TYPE_1_DIABETES = Diagnosis("250.01", "E10.9")
TYPE_2_DIABETES = Diagnosis("250.00", "E11.9")
UNCONTROLLED_TYPE_2_DIABETES = Diagnosis("250.02", "E11.65")
PREDIABETES = Diagnosis("790.29", "R73.09")
METABOLIC_SYNDROME = Diagnosis("277.7", "E88.81")
POLYCYSTIC_OVARIES = Diagnosis("256.4", "E28.2")
OBESITY = Diagnosis("278.00", "E66.9")
ASTHMA = Diagnosis("493.90", "J45.909")
WELL_CHILD_VISIT = Diagnosis("V20.2", "Z00.129")
COMMON_COLD = Diagnosis("465.9", "J06.9")
EAR_INFECTION = Diagnosis("382.9", "H66.90")
SORE_THROAT = Diagnosis("462", "J02.9")
BRONCHITIS = Diagnosis("466.0", "J20.9")
URINARY_INFECTION = Diagnosis("599.0", "N39.0")
FATIGUE = Diagnosis("780.79", "R53.83")
CHEST_PAIN = Diagnosis("786.50", "R07.9")
PNEUMONIA = Diagnosis("486", "J18.9")

LISINOPRIL = Drug("314076", "lisinopril 10 MG Oral Tablet")
ATORVASTATIN = Drug("617310", "atorvastatin 20 MG Oral Tablet")
CLOPIDOGREL = Drug("309362", "clopidogrel 75 MG Oral Tablet")
WARFARIN = Drug("855332", "warfarin sodium 5 MG Oral Tablet")
CARVEDILOL = Drug("200031", "carvedilol 6.25 MG Oral Tablet")
FUROSEMIDE = Drug("313988", "furosemide 40 MG Oral Tablet")
ALBUTEROL = Drug("630208", "albuterol 0.83 MG/ML Inhalation Solution")
LEVOTHYROXINE = Drug("966221", "levothyroxine sodium 0.05 MG Oral Tablet")
OMEPRAZOLE = Drug("198051", "omeprazole 20 MG Delayed Release Oral Capsule")
SERTRALINE = Drug("312941", "sertraline 50 MG Oral Tablet")
NAPROXEN = Drug("198014", "naproxen 500 MG Oral Tablet")
AMOXICILLIN = Drug("308182", "amoxicillin 250 MG Oral Capsule")
METFORMIN = Drug("861007", "metformin hydrochloride 500 MG Oral Tablet")
GLIPIZIDE = Drug("310490", "glipizide 5 MG Oral Tablet")
INSULIN = Drug("311041", "insulin glargine 100 UNT/ML Injectable Solution")

# Procedures, in SNOMED CT.
ELECTROCARDIOGRAM = "29303009"
ECHOCARDIOGRAM = "40701008"
COLONOSCOPY = "73761001"

SMOKING_STATUS = "72166-2"

HBA1C = (Unit("4548-4", "%", 1), Unit("59261-8", "mmol/mol", 0, 1 / 0.09148, -2.152 / 0.09148))
GLUCOSE = (Unit("2345-7", "mg/dL"), Unit("2345-7", "mmol/L", 1, 1 / 18.016))
FASTING_GLUCOSE = (Unit("1558-6", "mg/dL"), Unit("1558-6", "mmol/L", 1, 1 / 18.016))
CREATININE = (Unit("2160-0", "mg/dL", 2), Unit("2160-0", "umol/L", 0, 88.42))
HEIGHT = (Unit("8302-2", "cm", 1), Unit("8302-2", "in", 1, 1 / CM_PER_INCH))
WEIGHT = (Unit("29463-7", "kg", 1), Unit("29463-7", "lb", 1, 1 / KG_PER_POUND))
BMI = (Unit("39156-5", "kg/m2", 1),)
SYSTOLIC = (Unit("8480-6", "mmHg"),)
DIASTOLIC = (Unit("8462-4", "mmHg"),)
PULSE = (Unit("8867-4", "/min"),)
RESPIRATION = (Unit("9279-1", "/min"),)
