"""What comes next: the likeliest words, the whole distribution, and samples."""
