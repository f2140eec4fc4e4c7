"""Classing, the counting kernel, entropies and their significance."""
