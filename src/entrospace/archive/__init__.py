"""Archiving a run, reproducing it, and comparing two runs."""
