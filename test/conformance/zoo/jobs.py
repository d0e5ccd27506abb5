"""Does the jobs that python.ts lists, each in a process of its own, since a vendor's code may end it."""

import json
import os
import signal
import sys

SECONDS_FOR_A_JOB = 120


def failure(error):
    return {"refused": {"code": type(error).__name__, "message": str(error)[-2000:]}}


def do(handle, job):
    log = os.open("log.txt", os.O_WRONLY | os.O_CREAT)
    for stream in (1, 2):
        os.dup2(log, stream)
    signal.alarm(SECONDS_FOR_A_JOB)
    try:
        result = handle(job)
    except Exception as error:
        result = failure(error)
    with open("result.json", "w") as file:
        json.dump(result, file)


def serve(handlers):
    """Each handler imports its vendor's package, and returns a function from a job to its result."""
    name, listing = sys.argv[1:]
    handle = handlers[name]()
    with open(listing) as file:
        jobs = json.load(file)
    for folder, job in jobs.items():
        os.chdir(folder)
        child = os.fork()
        if child == 0:
            code = 1
            try:
                do(handle, job)
                code = 0
            finally:
                os._exit(code)
        _, status = os.waitpid(child, 0)
        if status == signal.SIGKILL:
            sys.exit("A job was killed, which says nothing about the vendor")
        if status:
            with open("log.txt", errors="replace") as log, open("result.json", "w") as file:
                json.dump({"crashed": "status {}: {}".format(status, log.read()[-500:])}, file)
