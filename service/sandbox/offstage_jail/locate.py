"""Run as a script: prints the paths that this interpreter needs, so that a sandbox can show those and no others."""

import json
import os
import site
import sys

# A prefix may be a project's root or a home folder, so only these parts of it are shown.
_PARTS = ["bin", "lib", "lib64", "include", "ssl", "share/zoneinfo", "matplotlib", "pyvenv.cfg"]


def main() -> None:
    if sys.version_info < (3, 9):  # noqa: UP036
        sys.exit("Python 3.9 or later is needed, and this is " + sys.version.split()[0])
    links = [sys.executable if sys.prefix != sys.base_prefix else os.path.realpath(sys.executable)]
    while os.path.islink(links[-1]):
        links.append(os.path.abspath(os.path.join(os.path.dirname(links[-1]), os.readlink(links[-1]))))
    parts = [os.path.join(prefix, part) for prefix in (sys.prefix, sys.base_prefix) for part in _PARTS]
    facts = {
        "executable": links[0],
        "version": sys.version.split()[0],
        "paths": links + parts + sys.path[1:],
        "packageFolders": [path for path in sys.path if path.endswith("-packages") and os.path.isdir(path)],
        "userPackages": site.USER_SITE if site.USER_SITE in sys.path else None,
    }
    print(json.dumps(facts))


if __name__ == "__main__":
    main()
