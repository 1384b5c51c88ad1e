"""Small local models, run by onnxruntime and loaded on first use."""
