"""The worker's program, which imports a library once and forks a new process for each request.

The subject's own interpreter runs it, and the worker itself never opens a store. The messages of messages.py
travel on two pipes of their own, since libraries print to stdout and stderr.

Usage: main.py REQUEST_FD REPLY_FD
"""

import gc
import importlib.metadata
import importlib.util
import json
import os
import platform
import sys
import traceback
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any, NoReturn

if TYPE_CHECKING:  # the package is imported only once its path is known
    from amibench.runtime.workers.driver import Site
    from amibench.runtime.workers.messages import Exit, Failed, Ready, Reply, Request, Setup
    from amibench.runtime.workers.tape import Tape

# The number of requests after which the worker uses huge pages. A shorter run would not win back their cost.
LONG_RUN = 40


def serve(requests: IO[str], replies: IO[str]) -> None:
    """Import the library, report that the worker is ready, and answer requests until their pipe closes.

    Each child leaves the loop, answers one request and exits. Where the worker cannot fork, it answers one
    request itself, and the workbench starts another worker for the next.
    """
    from amibench.runtime.workers import calls, contain, failures, listener, loading, preloading, processes  # noqa: F401
    from amibench.runtime.workers.driver import Site

    gc.disable()  # an import makes no garbage worth the time
    setup: Setup = json.loads(requests.readline())
    isolation = {
        "network": "none" if contain.leave_network() else "shared",
        "memory_mb": setup["memory"] if contain.limit_memory(setup["memory"]) else None,
    }
    site = Site(
        Path(setup["folder"]),
        Path.home(),
        setup["options"],
        setup["server"],
        setup["functions"],
        setup["learnt"],
    )
    folder = Path(setup["store"])
    try:
        if setup["clock"]:
            from amibench.runtime.workers import clock, primitives

            clock.install(setup["clock"])
            primitives.install()
        module = loading.load_half(folder, "driver")
        getattr(module, "preload", lambda _: None)(site.options)
        listener.preload()
    except BaseException as error:
        where = failures.place(error, loading.own_files())
        _send(
            replies, {"fault": f"the driver could not be imported: {failures.describe_fault(error)}{where}"}
        )
        return
    # A fork copies only one thread, so a lock that another thread holds would never be released.
    forking = setup["fork"] and contain.thread_count() == 1
    ready: Ready = {
        "python": platform.python_version(),
        "packages": _find_versions(setup["packages"]),
        "isolation": {"process": "fork" if forking else "spawn", **isolation},
    }
    own_files = loading.own_files()
    if setup["clock"]:  # time-machine lies outside the environment too, and must stay loaded
        own_files = [file for file in own_files if not file.startswith(setup["clock"])]
    loading.forget(own_files)
    loading.inherit(file for file, _ in site.functions.values())
    processes.adopt_orphans()
    gc.freeze()  # keeps the collector from copying every page in every child
    gc.enable()
    _send(replies, {"reply": ready, "files": own_files})

    forks = 0
    while forking:
        if forks == LONG_RUN:
            processes.use_huge_pages()
        forks += 1
        # Fork before the request arrives, while the workbench is still preparing the store.
        theirs, ours = os.pipe()
        if (child := os.fork()) == 0:
            os.close(ours)
            requests.close()
            requests = os.fdopen(theirs)
            break
        os.close(theirs)
        with suppress(BrokenPipeError), os.fdopen(ours, "w") as to_child:  # a dead child is reported below
            line = requests.readline()
            is_for_the_worker = line.startswith('{"preload":')
            if not is_for_the_worker:
                to_child.write(line)
        if not line:
            return
        _, status = os.waitpid(child, 0)
        if is_for_the_worker:
            _preload(json.loads(line)["preload"], site)
            continue
        processes.kill_children()  # no process of the library may have the store open during an edit
        _send(replies, {"exit": os.waitstatus_to_exitcode(status)})
    with requests:
        line = requests.readline()
    if line:
        _answer(folder, site, json.loads(line), replies)
    os._exit(0)


def _preload(names: list[str], site: "Site") -> None:
    """Import these modules in the worker, so that all later children inherit them."""
    from amibench.runtime.workers import loading, preloading

    gc.disable()
    preloading.preload(names, site)
    loading.inherit_more()
    gc.freeze()
    gc.enable()


def _answer(folder: Path, site: "Site", request: "Request", replies: IO[str]) -> NoReturn:
    """Carry out one request, send the reply or the fault, and end the process."""
    from amibench.runtime.workers import calls, failures, loading, preloading

    code = 1
    try:
        os.chdir(site.home)
        os.environ["AMIBENCH_KEY"] = request["key"]
        answer: Reply | Failed
        try:
            tape = _start_tape(request)  # first, since the user's code may make a key as it loads
            watch = preloading.Watch([site.home, site.folder], request["key"]) if request["watch"] else None
            module = loading.load_half(folder, "driver")
            options = site.options | request["options"]
            site = replace(site, edited=request["edited"], options=options, cues=request["cues"])
            reply: Any
            if "write" in request:
                reply = calls.write(module, site, request["write"], tape.begin if tape else lambda _: None)
            else:
                reply = calls.read(module, site, request["read"], request["resume"])
            if tape:
                reply |= {"log": tape.log, "originals": tape.originals}
            answer = {"reply": reply, "files": loading.own_files()}
            if watch and "raised" not in reply:
                answer["loose"] = watch.loose_modules()
        except failures.NotAnAnswer as error:
            answer = {"fault": str(error)}
        except SystemExit as error:
            code = error.code if isinstance(error.code, int) else int(error.code is not None)
            _send(replies, {"fault": f"the library exited: {failures.describe(error)}"})
            os._exit(code)
        except BaseException as error:
            answer = {"fault": failures.describe(error)}
        _send(replies, answer)
        code = 0
    except BaseException:
        traceback.print_exc()
    finally:
        os._exit(code)


def _start_tape(request: "Request") -> "Tape | None":
    """Pass the primitives' results through a tape from now on, if the request has a script."""
    if not (script := request.get("script")):
        return None
    from amibench.runtime.workers import primitives
    from amibench.runtime.workers.tape import Tape

    primitives.tape = Tape(script, request["key"])
    primitives.tape.begin(0)
    return primitives.tape


def _send(replies: IO[str], message: "Reply | Failed | Exit") -> None:
    # The first newline ends whatever a dying child left half written.
    replies.write(f"\n{json.dumps(message, allow_nan=False)}\n")
    replies.flush()


def _find_versions(names: list[str]) -> dict[str, str]:
    """Return the version of each of these packages that is installed."""
    versions = {}
    for name in names:
        with suppress(importlib.metadata.PackageNotFoundError):
            versions[name] = importlib.metadata.version(name)
    return versions


def _import_amibench_alone() -> None:
    """Import amibench without putting its parent folder on the path.

    That folder may be the workbench's site-packages, which the subject must not see.
    """
    package = Path(__file__).resolve().parents[2]
    spec = importlib.util.spec_from_file_location("amibench", package / "__init__.py")
    assert spec and spec.loader
    sys.modules["amibench"] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(sys.modules["amibench"])


if __name__ == "__main__":
    _import_amibench_alone()
    request_fd, reply_fd = map(int, sys.argv[1:])
    del sys.argv[1:]
    for fd in (request_fd, reply_fd):
        os.set_inheritable(fd, False)
    serve(os.fdopen(request_fd), os.fdopen(reply_fd, "w"))
