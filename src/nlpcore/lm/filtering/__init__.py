"""Choosing training text by what language models make of it."""
