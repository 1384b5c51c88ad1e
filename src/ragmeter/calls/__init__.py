"""HTTP calls and their pacing, shared by targets and providers."""
