draft: bpm-00
strict: true
subjects:
  - store: langgraph-sqlite
    name: mine
    factory: my_saver.py:make
