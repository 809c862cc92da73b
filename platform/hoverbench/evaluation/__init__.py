"""Training, scoring and checking components, as jobs that run anywhere."""
