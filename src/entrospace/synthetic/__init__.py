"""Generators that return data with its truth."""
