"""Readers of users' own data: tables, traces and sites."""
