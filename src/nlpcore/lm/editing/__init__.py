"""New models from existing ones."""
