draft: bpm-00
strict: true
subjects:
  - store: langgraph-sqlite
    name: payments
    serializer: [plain, encrypted]
    graph: app.py:build
    scenario: app.py:run
    resume: app.py:wake
    tamper: {"5000": "9000"}
