"""The studies. Each package here declares one `Study`, and is found by its name."""
