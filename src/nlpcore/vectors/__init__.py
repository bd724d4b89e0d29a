"""Texts as vectors, and what is near what."""
