"""The `entrospace` command."""
