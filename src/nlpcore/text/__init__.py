"""From files, strings and columns to integer arrays."""
