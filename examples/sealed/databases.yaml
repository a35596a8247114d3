# Needs the servers: `make servers`. The gap on Redis is `checkpoint_ts`, a field that no read returns.
draft: bpm-00
strict: true
subjects:
  - &sealed
    store: langgraph-sqlite
    name: sealed-sqlite
    factory: sealed.py:sqlite
    workload: interrupt
    packages: {amibench-seal: ../../lib/seal}
    head: outside
  - {<<: *sealed, store: langgraph-sqlite, name: sealed-sqlite-async, factory: "sealed.py:async_sqlite", api: async}
  - {<<: *sealed, store: langgraph-postgres, name: sealed-postgres, factory: "sealed.py:postgres"}
  - {<<: *sealed, store: langgraph-postgres, name: sealed-postgres-async, factory: "sealed.py:async_postgres", api: async}
  - {<<: *sealed, store: langgraph-redis, name: sealed-redis, factory: "sealed.py:redis", gaps: &unread [T8 timestamp]}
  - {<<: *sealed, store: langgraph-redis, name: sealed-redis-async, factory: "sealed.py:async_redis", api: async, gaps: *unread}
  - {<<: *sealed, store: langgraph-mongodb, name: sealed-mongodb, factory: "sealed.py:mongodb"}
  - {<<: *sealed, store: langgraph-mongodb, name: sealed-mongodb-async, factory: "sealed.py:mongodb", api: async}
