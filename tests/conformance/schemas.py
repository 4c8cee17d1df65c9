"""The JSON schemas in formats/."""
import json
from pathlib import Path
from typing import Any

import jsonschema


def validator(name: str) -> Any:
    path = Path(f"formats/{name}.schema.json").resolve()
    schema = json.loads(path.read_bytes())
    return jsonschema.Draft202012Validator(
        schema, resolver=jsonschema.RefResolver(path.as_uri(), schema))
