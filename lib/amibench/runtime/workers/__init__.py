"""Runs a library under test in a *worker*: a separate program, in the subject's own environment.

The *workbench* is the process that measures a store. It never imports the store's library, but sends requests
to a worker. The worker imports the library once, and forks a new process for each request, so that no cache
can hide an edit. That process calls the library through the store's *driver*.

Two files do not run in the worker:

- client.py runs in the workbench. It starts a worker and sends it requests, in the format of messages.py.
- keeper.py is the *keeper*, a small program of its own, which stops a command when the workbench ends.

All other files run in the worker, so they import only the standard library and `amibench.model`. The
workbench imports some of them too, such as messages.py, failures.py and readable.py.

- main.py is the worker's program. Start reading there.
- contain.py limits the worker's network and memory, and processes.py kills what a library leaves running.
- loading.py and projects.py import the driver and the user's code. preloading.py finds the imports that the
  worker can make once for all of its children.
- driver.py describes a driver, opening.py opens one, and adding.py completes a minimal one.
- calls.py writes to the store or reads it, and exercises.py makes the writes of `amibench cost`.
- listener.py records warnings, readable.py turns what was served into JSON, and failures.py and
  constants.py examine exceptions.
- primitives.py, tape.py and clock.py serve the forger. They record and replay hashes, MACs, random values
  and the time.
"""
