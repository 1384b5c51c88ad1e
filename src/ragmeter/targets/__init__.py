"""Asking a target every question once, and saving what it says."""
