"""A synthetic hospital, for trying every study without patient data."""
