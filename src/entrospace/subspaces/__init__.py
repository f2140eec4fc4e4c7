"""Dependence among variables: pairs, blocks, triples, orders and windows."""
