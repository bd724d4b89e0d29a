"""Cutting Chinese into words."""
