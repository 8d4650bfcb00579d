"""The Dagster side: steps as assets, jobs, the sensor and the schedule."""

import warnings

# Dagster raises this about its own call when it binds a sensor to its job.
warnings.filterwarnings("ignore", message="Parameter `owners` of initializer")
