"""Users' text, made safe for a spreadsheet."""

import json
import re
from typing import Any

NOT_FOR_A_CELL = (list, dict, bytes)
_FORMULA = re.compile(r"(?![-+]?[\d.,]*\Z)\s*[=+@-]")


def as_text(cell: Any) -> Any:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    if isinstance(cell, NOT_FOR_A_CELL):
        return json.dumps(cell, ensure_ascii=False, default=str)
    if isinstance(cell, float) and cell.is_integer():
        return int(cell)
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell
