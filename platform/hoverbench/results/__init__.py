"""Scores become rows, leaderboards and statistics."""
