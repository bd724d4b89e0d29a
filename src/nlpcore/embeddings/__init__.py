"""Word vectors: training them, using them, and mapping them between languages."""
