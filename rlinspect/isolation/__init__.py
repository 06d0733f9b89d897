"""Limits the side effects of running an env. This module imports nothing, because numpy may be broken."""
