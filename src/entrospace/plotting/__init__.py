"""Data in, matplotlib figure out."""
