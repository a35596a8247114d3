subjects:
  - store: langgraph-sqlite
    name: mine
    factory: my_saver.py:make
    gaps: [T1 plaintext, T2, T3, T4, T5, T6, T7, T8, T9, T10]
