"""The generalized odds-rate mixture cure model, on arrays."""
