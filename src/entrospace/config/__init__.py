"""The config schema, its validation, the expansion of sweeps, and the `Study` type."""
