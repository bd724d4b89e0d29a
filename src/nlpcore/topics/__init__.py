"""Topic models: LSA, PLSA and LDA."""
