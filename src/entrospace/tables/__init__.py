"""File readers and column type inference."""
