"""OpenVINO, imported so that it reports nothing.

Importing it sends a usage event unless its telemetry package is missing, in which case it takes
a silent stand-in. Hiding the package for the import changes none of the user's settings.
"""

import sys

_telemetry = sys.modules.get("openvino_telemetry")
sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]
try:
    import openvino
finally:
    del sys.modules["openvino_telemetry"]
    if _telemetry:
        sys.modules["openvino_telemetry"] = _telemetry

__all__ = ["openvino"]
