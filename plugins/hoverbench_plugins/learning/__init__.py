"""What the built-in learners are made of. Only `features` and `settings` load without torch."""
