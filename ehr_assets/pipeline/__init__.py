"""Joins the stages into steps, and runs each only when its fingerprint is new. Knows nothing of Dagster."""
