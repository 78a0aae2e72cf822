"""The HTTP API, and the workbench page that uses it."""

from handful.checks import require_extra

require_extra("serve", "Serving", "fastapi", "python_multipart", "uvicorn")
