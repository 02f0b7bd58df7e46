"""Commands that make a few system calls, and exit with the errno that stopped them."""

import contextlib

ACTOR = """
import ctypes, fcntl, mmap, os, socket, sys
from os import *
libc = ctypes.CDLL(None, use_errno=True)
def call(function, *args):
    if function(*args) < 0:
        raise OSError(ctypes.get_errno(), "")
args = sys.argv[2:]
try:
    exec(sys.argv[1])
except OSError as error:
    sys.exit(error.errno)
"""


def act(code, *args):
    """`code` is Python, with the names of `os`, `call(libc.FUNCTION, ...)` and `args`."""
    return ["/usr/bin/python3", "-S", "-c", ACTOR, code, *args]


# Goes round sixty names without rest, and keeps fifty of them.
CHURN = """
import itertools, time
kept = {{}}
print("started", flush=True)
for number in itertools.count():
    name = f"{{args[0]}}/{{number % 60}}"
    {make}
    if number >= 50:
        name = f"{{args[0]}}/{{(number - 50) % 60}}"
        {remove}
    time.sleep(0.0001)
"""


@contextlib.contextmanager
def churning(world, make, remove, folder):
    """Meanwhile a process on the host keeps making and removing `name`, a path in the folder."""
    process = world.start(*act(CHURN.format(make=make, remove=remove), folder))
    try:
        assert process.stdout.readline() == "started\n"
        yield
        assert process.poll() is None, process.communicate()
    finally:
        process.kill()
        process.communicate()
