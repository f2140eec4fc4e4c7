"""Whole-table analyses that compose the pair, block and cluster methods."""
