"""Confidence intervals, paired tests, ranks and verdicts from the scores of a sweep."""
