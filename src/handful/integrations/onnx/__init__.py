"""A classifier as ONNX graphs, with a script that needs no handful."""

from handful.checks import require_extra

require_extra("export", "Exporting", "ndonnx", "onnx", "onnxruntime", "onnxscript")
