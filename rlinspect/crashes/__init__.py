"""From an exception or a log to its cause. This file imports nothing, since triage runs after every error."""
