"""Runs an env against its contract, and follows each fault back to its line."""
