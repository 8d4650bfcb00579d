"""Clinical reference knowledge: measures, units and code systems."""
