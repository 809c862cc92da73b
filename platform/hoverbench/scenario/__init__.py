"""Scenario files and command-line overrides become one validated `Scenario`."""
