"""The stages joined into what users call."""
