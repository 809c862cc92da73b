"""The leaderboard as a plugin of MLflow's server."""
