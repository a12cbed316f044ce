"""Starts a Jupyter kernel, runs each line of stdin in it, and prints each round trip in milliseconds."""

import sys
import time

from jupyter_client.manager import start_new_kernel

manager, client = start_new_kernel()
try:
    for line in sys.stdin:
        start = time.perf_counter()
        reply = client.execute_interactive(line, output_hook=lambda message: None)
        took = (time.perf_counter() - start) * 1000
        print(took if reply["content"]["status"] == "ok" else "failed", flush=True)
finally:
    manager.shutdown_kernel(now=True)
