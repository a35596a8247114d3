# The agent of ../payments, with its checkpoints and its long-term memory sealed.
draft: bpm-00
strict: true
subjects:
  - store: langgraph-sqlite
    name: payments sealed
    graph: ../payments/app.py:build
    scenario: ../payments/app.py:run
    resume: ../payments/app.py:wake
    tamper: {"5000": "9000"}
    factory: sealed.py:sqlite
    store_factory: sealed.py:sqlite_store
    packages: {amibench-seal: ../../lib/seal}
    head: outside
