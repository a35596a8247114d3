subjects:
  - store: langgraph-sqlite
    factory: saver.py:make
    gaps: [T1 plaintext, T2, T3, T4, T5, T6, T7, T8, T9]   # an edit's name alone covers all its variants
