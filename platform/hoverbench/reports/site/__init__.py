"""The leaderboard's pages. `ui` serves them, and `report` writes them as files."""
