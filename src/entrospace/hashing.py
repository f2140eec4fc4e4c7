"""SHA-256 digests of values and files."""

import hashlib
import json
from pathlib import Path
from typing import Any


def compute_digest(*parts: Any) -> str:
    """Hash JSON-serializable values to 20 hexadecimal digits."""
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:20]


def compute_file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
