"""Runs builds that are killed or starved on cue, one per line of standard input.

Each is a fork of this process, which has imported sitemill but run no Polars query, so that a build costs no start-up.
"""

import errno
import json
import os
import resource
import signal
import sys
import threading
from datetime import datetime

import sitemill
from sitemill._jobs.build import build  # The public name would hand a forked job to a fresh interpreter.

CHANGING = {"os.rename", "os.remove", "os.rmdir", "os.mkdir", "os.chmod", "os.utime", "shutil.rmtree"}


def attempt(job):
    steps, here = 0, os.getcwd()

    def before_each_change(event, arguments):
        """Python announces every file operation just before it happens."""
        nonlocal steps
        if event not in CHANGING and not (event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR)):
            return
        if isinstance(arguments[0], int) or not os.path.abspath(arguments[0]).startswith(here):
            return
        steps += 1
        if steps == job.get("kill_at"):
            os.kill(os.getpid(), signal.SIGKILL)
        if steps == job.get("fail_at"):
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    sys.addaudithook(before_each_change)
    if "kill_after" in job:
        threading.Timer(job["kill_after"], os.kill, [os.getpid(), signal.SIGKILL]).start()
    if "room" in job:
        resource.setrlimit(resource.RLIMIT_FSIZE, (job["room"], job["room"]))
        signal.signal(signal.SIGXFSZ, signal.SIG_DFL if job.get("die_writing") else signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    try:
        build(job["source"], "out", **job["options"] | {"now": datetime.fromisoformat(job["options"]["now"])})
    except (sitemill.SitemillError, OSError):
        return 2
    return 3 if 0 < job.get("fail_at", 0) <= steps else 0  # 3: it could do without the step that failed.


for line in sys.stdin:
    job = json.loads(line)
    if not (child := os.fork()):
        signal.alarm(60)
        os.chdir(job["folder"])
        os._exit(attempt(job))
    print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), flush=True)
