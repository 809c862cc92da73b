"""What the built-in learners are made of. Their settings load without torch."""
