"""The forms in which a model is scored and saved."""
