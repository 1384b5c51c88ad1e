"""Comparing runs case by case, and the rules that pass or fail a build."""
