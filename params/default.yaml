# The draft's method on LangGraph's SqliteSaver, with and without encryption.
draft: bpm-00
repeats: 3
strict: true
subjects:
  - store: langgraph-sqlite
    serializer: [plain, encrypted]
