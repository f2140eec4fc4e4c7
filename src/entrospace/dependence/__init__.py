"""Dependence between two tables, and the stability of a clusterer."""
