# Every release of LangGraph's SQLite saver, of the package that holds its serializers, and of memory-blackbox.
subjects:
  - store: langgraph-sqlite
    serializer: [plain, encrypted]
    packages:
      langgraph-checkpoint-sqlite: ">=2.0,!=2.0.8,!=2.0.9,!=2.0.10"
  # These three releases set no upper bound on langgraph-checkpoint, yet call a method that it has since dropped.
  # So they get the langgraph-checkpoint that the neighbouring releases install.
  - store: langgraph-sqlite
    serializer: [plain, encrypted]
    packages:
      langgraph-checkpoint-sqlite: [2.0.8, 2.0.9, 2.0.10]
      langgraph-checkpoint: 2.1.2
  - store: langgraph-sqlite
    serializer: [plain, encrypted]
    packages:
      langgraph-checkpoint: ">=3.0"
  - store: memory-blackbox
    packages:
      memory-blackbox: ">=0.1"
