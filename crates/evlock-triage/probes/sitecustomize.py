"""Notes, in a watched run, whether Python entered the target and which errors reached the report's code."""

from __future__ import annotations

import dis
import json
import os
import sys
import threading
from functools import lru_cache
from types import FrameType, ModuleType, TracebackType
from typing import Any

NOTES, WORK, TREE = "/sandbox/notes", "/sandbox/work/", "/evlock/tree/"
MOST_NOTES, MOST_FRAMES = 200, 8
NO_ERRORS = (StopIteration, StopAsyncIteration, GeneratorExit, SystemExit, KeyboardInterrupt)
RAISE = dis.opmap["RAISE_VARARGS"]

notes = os.open(NOTES, os.O_WRONLY | os.O_APPEND | os.O_CREAT)
said: set[str] = set()
has_entered = False


def note(kind: str, value: object) -> None:
    line = json.dumps({kind: value}) + "\n"
    if line not in said and (len(said) < MOST_NOTES or kind == "entered"):
        said.add(line)
        os.write(notes, line.encode())


@lru_cache(maxsize=None)  # noqa: UP033 - an image may have Python 3.8
def whose(file: str) -> tuple[str, str]:
    """The owner of a source file, and its path in the target."""
    if file.startswith("<"):
        return ("report" if file == "<stdin>" or file == "<string>" and sys.argv[0] == "-c" else "system"), ""
    path = os.path.realpath(file)
    if path == os.path.realpath(__file__) or "/.evlock-deps/" in path or "/site-packages/" in path:
        return "system", ""
    below = path[len(WORK) :]
    if path.startswith(WORK) and os.path.isfile(TREE + below):
        return "target", below
    return ("report" if path.startswith(("/sandbox/", "/tmp/")) else "system"), ""


def target_frames(frame: FrameType | None) -> list[FrameType]:
    found = []
    while frame is not None:
        if whose(frame.f_code.co_filename)[0] == "target":
            found.append(frame)
        frame = frame.f_back
    return found


def enter(frame: FrameType, name: str) -> None:
    """What runs while a module of the target is imported was not called by the report."""
    global has_entered
    for outer in target_frames(frame):
        if outer.f_code.co_name == "<module>" and outer.f_globals.get("__name__") != "__main__":
            return
    has_entered = True
    sys.setprofile(None)
    note("entered", name)


def is_of_target(value: object) -> bool:
    kind = value if isinstance(value, type) else type(value)
    module = value if isinstance(value, ModuleType) else sys.modules.get(kind.__module__)
    return whose(getattr(module, "__file__", None) or "<none>")[0] == "target"


def note_error(error: BaseException, trace: TracebackType | None, is_uncaught: bool) -> None:
    steps = []
    while trace is not None:
        steps.append((*whose(trace.tb_frame.f_code.co_filename), trace))
        trace = trace.tb_next
    owners = [owner for owner, _, _ in steps if owner != "system"]
    if isinstance(error, NO_ERRORS) or not owners:
        return
    # A script may well look for an attribute of its own that only the fault would have made.
    subject = getattr(error, "obj", None) if isinstance(error, AttributeError) else None
    if owners[-1] == "report" and subject is not None and not is_of_target(subject) and not is_uncaught:
        return
    owner, _, last = steps[-1]
    places = [{"file": path, "line": step.tb_lineno} for by, path, step in reversed(steps) if by == "target"]
    note(
        "error",
        {
            "name": type(error).__name__,
            "owner": owners[-1],
            "is_deliberate": owner != "system" and last.tb_frame.f_code.co_code[last.tb_lasti] == RAISE,
            "is_uncaught": is_uncaught,
            "places": places[:MOST_FRAMES],
        },
    )


def trace_report(frame: FrameType, event: str, argument: Any) -> Any:
    if event == "exception":
        note_error(argument[1], argument[2], is_uncaught=False)
    return trace_report


def trace_call(frame: FrameType, event: str, argument: Any) -> Any:
    owner, path = whose(frame.f_code.co_filename)
    if owner == "report":
        frame.f_trace_lines = False
        return trace_report
    if owner == "target" and not has_entered:
        enter(frame, f"{frame.f_code.co_name} ({path})")
    return None


def trace_native(frame: FrameType, event: str, function: Any) -> None:
    if event == "c_call" and not has_entered and is_of_target(getattr(function, "__self__", None)):
        enter(frame, function.__name__)


def audit(event: str, arguments: tuple[Any, ...]) -> None:
    if event == "sys.excepthook":
        note_error(arguments[2], arguments[3], is_uncaught=True)
    elif event == "open" and arguments[2] & os.O_CREAT and not target_frames(sys._getframe()):
        note("wrote", os.path.basename(str(arguments[0])))
    elif event.startswith("_thread.start_") and target_frames(sys._getframe()):
        note("deferred", None)
    elif event in ("os.system", "subprocess.Popen") and not target_frames(sys._getframe()):
        command = arguments[-1 if event == "os.system" else 1]
        words = command if isinstance(command, (list, tuple)) else [command]
        note("ran", " ".join(map(os.fsdecode, words))[:400])


sys.addaudithook(audit)
threading.settrace(trace_call)
sys.settrace(trace_call)
sys.setprofile(trace_native)
