# LangGraph as it runs in production. All but SQLite need their server: `make servers`.
subjects:
  - store: [langgraph-sqlite, langgraph-postgres, langgraph-mongodb]
    serializer: [plain, encrypted]
    workload: [counter, messages, subgraph, interrupt, delta]
  - store: langgraph-redis # takes no serializer
    workload: [counter, messages, subgraph, interrupt, delta]

  # A chat again: through the async API, and with a longer history.
  - store: [langgraph-sqlite, langgraph-postgres, langgraph-mongodb]
    serializer: encrypted
    workload: messages
    api: async
  - store: langgraph-redis
    workload: messages
    api: async
  - store: [langgraph-sqlite, langgraph-postgres, langgraph-mongodb]
    serializer: encrypted
    workload: messages
    records: 25
  - store: langgraph-redis
    workload: messages
    records: 25
