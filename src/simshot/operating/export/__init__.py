"""A model that needs no Python: one form, which NumPy, ONNX and a workbook each compute."""
