"""Graphs and PageRank."""
