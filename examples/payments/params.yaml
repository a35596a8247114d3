subjects:
  - store: langgraph-sqlite
    name: payments
    serializer: [plain, encrypted]
    graph: app.py:build
    scenario: app.py:run
    resume: app.py:wake
    tamper: {"5000": "9000"}
    gaps: [T1, T2, T3, T4, T5, T6, T7, T8, T9, T10] # neither saver claims integrity
