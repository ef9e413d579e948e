"""Work for a child process, which must be able to import it by name."""

import os
import time


def misbehave(start, how):
    start()
    if how == "sleep":
        time.sleep(600)
    if how == "exit":
        os._exit(3)
    if how == "raise":
        raise KeyError("x")
    return len(b"x" * 100 * 2**20)
