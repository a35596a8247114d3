draft: bpm-00
strict: true
subjects:
  - store: langgraph-sqlite
    name: sealed
    factory: sealed.py:sqlite
    packages: {amibench-seal: ../../lib/seal}
    head: outside
