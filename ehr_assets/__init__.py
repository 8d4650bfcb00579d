"""From an EHR extract and a one-page study file to a validated risk model."""
