"""ONNX files from other tools, wrapped so that they take and give what our own graphs do."""
