"""What the classical controllers are made of."""
