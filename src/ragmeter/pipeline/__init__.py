"""The built-in pipeline. To the evaluation core it is a target like any other."""
