"""The first stage: several cheap sources fill a shortlist."""
