"""Checks an env while it trains. This file imports nothing, since the pop-up loads `relay` from here."""
