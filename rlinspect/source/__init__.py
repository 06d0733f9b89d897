"""Which line of the user's made a value, and the edit that mends it. Triage needs this file to stay empty."""
