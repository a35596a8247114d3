# The draft's method on LangGraph's SqliteSaver, with and without encryption.
repeats: 3
subjects:
  - store: langgraph-sqlite
    serializer: [plain, encrypted]
