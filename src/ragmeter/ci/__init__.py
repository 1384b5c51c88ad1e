"""Takes results to continuous integration and monitoring: comments, pushes and history."""
