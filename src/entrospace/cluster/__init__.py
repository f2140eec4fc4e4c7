"""Clusters of rows: preprocessing, mixture models and their significance tests."""
