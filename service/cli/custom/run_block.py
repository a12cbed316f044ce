"""Runs the Python fence of a Markdown command, given as JSON on standard input.

Placeholders are replaced after the code is parsed, so a value can never become code.
"""

from __future__ import annotations

import ast
import json
import re
import sys


class FillPlaceholders(ast.NodeTransformer):
    def __init__(self, values: dict[str, dict[str, str]]) -> None:
        self.values = values

    def visit_Constant(self, node: ast.Constant) -> ast.Constant:
        if isinstance(node.value, str) and self.values:
            names = "|".join(self.values)
            node.value = re.sub(names, lambda match: self.values[match[0]]["text"], node.value)
        return node


def main() -> None:
    block = json.loads(sys.stdin.buffer.read())
    tree = FillPlaceholders(block["values"]).visit(ast.parse(block["code"], "<command>"))
    # Outside a string, a placeholder is a variable.
    variables = {name: json.loads(value["json"]) for name, value in block["values"].items()}
    sys.path[0] = ""
    exec(compile(tree, "<command>", "exec"), {"__name__": "__main__", **variables})


if __name__ == "__main__":
    main()
