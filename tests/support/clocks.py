"""A clock that stops a search at a fixed step, however fast the machine is."""

import math
import threading

from rule_solvers.clock import Clock


class _Fuse(threading.Event):
    def __init__(self, looks):
        super().__init__()
        self.looks = looks

    def is_set(self):
        self.looks -= 1
        return self.looks < 0


def counting_clock(looks=math.inf):
    """Expires, with every share of it, once it has been looked at so many times."""
    return Clock(600, stop=_Fuse(looks))
