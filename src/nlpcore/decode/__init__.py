"""Finding the best path through a lattice of words, and the jobs that come down to that."""
