"""Calls Python's functions for ../libraries.py. A name may be followed by a space and a second argument."""

import ast
import pkgutil
import platform
import sys
import warnings
from importlib import metadata
from typing import Any


def result(name: str, function: Any, text: str, options: list[Any]) -> str:
    given: Any = text
    if name.startswith("base64."):
        given = text.encode()
    elif name.endswith(".urlencode"):
        given = {text: text, "b": text}
    try:
        value = function(given, *options)
    except Exception:
        return "!"
    if isinstance(value, bool):
        value = "true" if value else "false"
    return (value if isinstance(value, bytes) else str(value).encode()).hex()


def main() -> None:
    warnings.simplefilter("ignore")
    texts = [bytes.fromhex(line).decode() for line in sys.stdin]
    packages = metadata.packages_distributions()
    for call in sys.argv[1:]:
        name, *options = call.split(" ", 1)
        try:
            function = pkgutil.resolve_name(name.replace("*", "builtins.str"))
        except (ImportError, AttributeError):
            continue
        package = packages.get(name.split(".")[0], [""])[0]
        label = f"{package} {metadata.version(package)}" if package else f"Python {platform.python_version()}"
        others = [ast.literal_eval(option) for option in options]
        print(call, label, *(result(name, function, text, others) for text in texts), sep="\t")


if __name__ == "__main__":
    main()
