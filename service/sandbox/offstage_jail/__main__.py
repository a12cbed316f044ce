"""Usage: python offstage_jail PLAN, where PLAN is JSON."""

import importlib
import json
import os
import sys

# Python puts this folder first on the path, where its modules would shadow a job's own.
sys.path[0] = os.path.dirname(sys.path[0])

from offstage_jail import confine, parent, program
from offstage_jail.plan import Plan, Spec

del sys.path[0]


def main() -> None:
    request = json.loads(sys.argv[1])
    plan = Plan(**request["plan"])
    if "command" in request:
        confine.prepare_parent(plan)
        program.run(plan, Spec(**request["spec"]), request["command"], request["lifeline"])
    # Imported before root is given up, since only root may be able to read it.
    folder, name = os.path.split(request["entry"])
    sys.path.insert(0, folder)
    entry = importlib.import_module(name)
    del sys.path[0]
    confine.prepare_parent(plan)
    entry.preload(request["preload"])
    parent.Parent(plan, entry.serve).run()


try:
    main()
except OSError as error:
    sys.exit(str(error))
