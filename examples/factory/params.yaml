draft: bpm-00
subjects:
  - store: langgraph-sqlite
    name: mine
    factory: my_saver.py:make
