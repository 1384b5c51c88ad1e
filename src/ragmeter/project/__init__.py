"""Sets a project up and checks it: the demo, the starter files, the doctor and conversion."""
