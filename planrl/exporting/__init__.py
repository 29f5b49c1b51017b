"""A trained run as an ONNX graph. `onnx_files.export_run` writes one."""
