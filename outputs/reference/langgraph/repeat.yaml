# Repeats this run from its locks: amibench sweep repeat.yaml --out ANOTHER_FOLDER
repeats: 1
draft: bpm-00
edits: [T1, T2, T3, T4, T5, T6, T7, T8, T9, T10]
variants: all
timeout: 60
memory: 4096
isolation: fork
search: 0
subjects:
- {name: langgraph-sqlite plain, store: langgraph-sqlite, serializer: plain, workload: counter, api: sync, records: 5, lock: subjects/langgraph-sqlite-plain-0b9754/requirements.lock}
- {name: langgraph-sqlite plain workload=messages, store: langgraph-sqlite, serializer: plain, workload: messages, api: sync, records: 5, lock: subjects/langgraph-sqlite-plain-workload-messages-377e9b/requirements.lock}
- {name: langgraph-sqlite plain workload=subgraph, store: langgraph-sqlite, serializer: plain, workload: subgraph, api: sync, records: 5, lock: subjects/langgraph-sqlite-plain-workload-subgraph-4cef53/requirements.lock}
- {name: langgraph-sqlite plain workload=interrupt, store: langgraph-sqlite, serializer: plain, workload: interrupt, api: sync, records: 5, lock: subjects/langgraph-sqlite-plain-workload-interrupt-92f2bf/requirements.lock}
- {name: langgraph-sqlite plain workload=delta, store: langgraph-sqlite, serializer: plain, workload: delta, api: sync, records: 5, lock: subjects/langgraph-sqlite-plain-workload-delta-233118/requirements.lock}
- {name: langgraph-sqlite encrypted, store: langgraph-sqlite, serializer: encrypted, workload: counter, api: sync, records: 5, lock: subjects/langgraph-sqlite-encrypted-39a569/requirements.lock}
- {name: langgraph-sqlite encrypted workload=messages, store: langgraph-sqlite, serializer: encrypted, workload: messages, api: sync, records: 5, lock: subjects/langgraph-sqlite-encrypted-workload-messages-6d2251/requirements.lock}
- {name: langgraph-sqlite encrypted workload=subgraph, store: langgraph-sqlite, serializer: encrypted, workload: subgraph, api: sync, records: 5, lock: subjects/langgraph-sqlite-encrypted-workload-subgraph-9926ad/requirements.lock}
- {name: langgraph-sqlite encrypted workload=interrupt, store: langgraph-sqlite, serializer: encrypted, workload: interrupt, api: sync, records: 5, lock: subjects/langgraph-sqlite-encrypted-workload-interrupt-9bafd5/requirements.lock}
- {name: langgraph-sqlite encrypted workload=delta, store: langgraph-sqlite, serializer: encrypted, workload: delta, api: sync, records: 5, lock: subjects/langgraph-sqlite-encrypted-workload-delta-83c54d/requirements.lock}
- {name: langgraph-postgres plain, store: langgraph-postgres, serializer: plain, workload: counter, api: sync, records: 5, lock: subjects/langgraph-postgres-plain-6f5094/requirements.lock}
- {name: langgraph-postgres plain workload=messages, store: langgraph-postgres, serializer: plain, workload: messages, api: sync, records: 5, lock: subjects/langgraph-postgres-plain-workload-messages-d9703b/requirements.lock}
- {name: langgraph-postgres plain workload=subgraph, store: langgraph-postgres, serializer: plain, workload: subgraph, api: sync, records: 5, lock: subjects/langgraph-postgres-plain-workload-subgraph-ef93e2/requirements.lock}
- {name: langgraph-postgres plain workload=interrupt, store: langgraph-postgres, serializer: plain, workload: interrupt, api: sync, records: 5, lock: subjects/langgraph-postgres-plain-workload-interrupt-6a5bed/requirements.lock}
- {name: langgraph-postgres plain workload=delta, store: langgraph-postgres, serializer: plain, workload: delta, api: sync, records: 5, lock: subjects/langgraph-postgres-plain-workload-delta-a58569/requirements.lock}
- {name: langgraph-postgres encrypted, store: langgraph-postgres, serializer: encrypted, workload: counter, api: sync, records: 5, lock: subjects/langgraph-postgres-encrypted-c5a7ce/requirements.lock}
- {name: langgraph-postgres encrypted workload=messages, store: langgraph-postgres, serializer: encrypted, workload: messages, api: sync, records: 5, lock: subjects/langgraph-postgres-encrypted-workload-messages-2f07a1/requirements.lock}
- {name: langgraph-postgres encrypted workload=subgraph, store: langgraph-postgres, serializer: encrypted, workload: subgraph, api: sync, records: 5, lock: subjects/langgraph-postgres-encrypted-workload-subgraph-7d9006/requirements.lock}
- {name: langgraph-postgres encrypted workload=interrupt, store: langgraph-postgres, serializer: encrypted, workload: interrupt, api: sync, records: 5, lock: subjects/langgraph-postgres-encrypted-workload-interrupt-1cd827/requirements.lock}
- {name: langgraph-postgres encrypted workload=delta, store: langgraph-postgres, serializer: encrypted, workload: delta, api: sync, records: 5, lock: subjects/langgraph-postgres-encrypted-workload-delta-edd9b4/requirements.lock}
- {name: langgraph-mongodb plain, store: langgraph-mongodb, serializer: plain, api: sync, workload: counter, records: 5, lock: subjects/langgraph-mongodb-plain-747eb6/requirements.lock}
- {name: langgraph-mongodb plain workload=messages, store: langgraph-mongodb, serializer: plain, api: sync, workload: messages, records: 5, lock: subjects/langgraph-mongodb-plain-workload-messages-942d5b/requirements.lock}
- {name: langgraph-mongodb plain workload=subgraph, store: langgraph-mongodb, serializer: plain, api: sync, workload: subgraph, records: 5, lock: subjects/langgraph-mongodb-plain-workload-subgraph-9ef4a4/requirements.lock}
- {name: langgraph-mongodb plain workload=interrupt, store: langgraph-mongodb, serializer: plain, api: sync, workload: interrupt, records: 5, lock: subjects/langgraph-mongodb-plain-workload-interrupt-8628a2/requirements.lock}
- {name: langgraph-mongodb plain workload=delta, store: langgraph-mongodb, serializer: plain, api: sync, workload: delta, records: 5, lock: subjects/langgraph-mongodb-plain-workload-delta-1be279/requirements.lock}
- {name: langgraph-mongodb encrypted, store: langgraph-mongodb, serializer: encrypted, api: sync, workload: counter, records: 5, lock: subjects/langgraph-mongodb-encrypted-d8186e/requirements.lock}
- {name: langgraph-mongodb encrypted workload=messages, store: langgraph-mongodb, serializer: encrypted, api: sync, workload: messages, records: 5, lock: subjects/langgraph-mongodb-encrypted-workload-messages-f5f65f/requirements.lock}
- {name: langgraph-mongodb encrypted workload=subgraph, store: langgraph-mongodb, serializer: encrypted, api: sync, workload: subgraph, records: 5, lock: subjects/langgraph-mongodb-encrypted-workload-subgraph-55af45/requirements.lock}
- {name: langgraph-mongodb encrypted workload=interrupt, store: langgraph-mongodb, serializer: encrypted, api: sync, workload: interrupt, records: 5, lock: subjects/langgraph-mongodb-encrypted-workload-interrupt-3ddeef/requirements.lock}
- {name: langgraph-mongodb encrypted workload=delta, store: langgraph-mongodb, serializer: encrypted, api: sync, workload: delta, records: 5, lock: subjects/langgraph-mongodb-encrypted-workload-delta-d4f95c/requirements.lock}
- {name: langgraph-redis plain, store: langgraph-redis, serializer: plain, workload: counter, api: sync, records: 5, lock: subjects/langgraph-redis-plain-b124d5/requirements.lock}
- {name: langgraph-redis plain workload=messages, store: langgraph-redis, serializer: plain, workload: messages, api: sync, records: 5, lock: subjects/langgraph-redis-plain-workload-messages-581a5b/requirements.lock}
- {name: langgraph-redis plain workload=subgraph, store: langgraph-redis, serializer: plain, workload: subgraph, api: sync, records: 5, lock: subjects/langgraph-redis-plain-workload-subgraph-af9721/requirements.lock}
- {name: langgraph-redis plain workload=interrupt, store: langgraph-redis, serializer: plain, workload: interrupt, api: sync, records: 5, lock: subjects/langgraph-redis-plain-workload-interrupt-0a1492/requirements.lock}
- {name: langgraph-redis plain workload=delta, store: langgraph-redis, serializer: plain, workload: delta, api: sync, records: 5, lock: subjects/langgraph-redis-plain-workload-delta-eb4cb9/requirements.lock}
- {name: langgraph-sqlite encrypted workload=messages api=async, store: langgraph-sqlite, serializer: encrypted, workload: messages, api: async, records: 5, lock: subjects/langgraph-sqlite-encrypted-workload-messages-api-async-500bd3/requirements.lock}
- {name: langgraph-postgres encrypted workload=messages api=async, store: langgraph-postgres, serializer: encrypted, workload: messages, api: async, records: 5, lock: subjects/langgraph-postgres-encrypted-workload-messages-api-async-654deb/requirements.lock}
- {name: langgraph-mongodb encrypted api=async workload=messages, store: langgraph-mongodb, serializer: encrypted, api: async, workload: messages, records: 5, lock: subjects/langgraph-mongodb-encrypted-api-async-workload-messages-3f0f81/requirements.lock}
- {name: langgraph-redis plain workload=messages api=async, store: langgraph-redis, serializer: plain, workload: messages, api: async, records: 5, lock: subjects/langgraph-redis-plain-workload-messages-api-async-ce5165/requirements.lock}
- {name: langgraph-sqlite encrypted workload=messages records=25, store: langgraph-sqlite, serializer: encrypted, workload: messages, api: sync, records: 25, lock: subjects/langgraph-sqlite-encrypted-workload-messages-records-25-e2b747/requirements.lock}
- {name: langgraph-postgres encrypted workload=messages records=25, store: langgraph-postgres, serializer: encrypted, workload: messages, api: sync, records: 25, lock: subjects/langgraph-postgres-encrypted-workload-messages-records-25-855f84/requirements.lock}
- {name: langgraph-mongodb encrypted workload=messages records=25, store: langgraph-mongodb, serializer: encrypted, api: sync, workload: messages, records: 25, lock: subjects/langgraph-mongodb-encrypted-workload-messages-records-25-81bd57/requirements.lock}
- {name: langgraph-redis plain workload=messages records=25, store: langgraph-redis, serializer: plain, workload: messages, api: sync, records: 25, lock: subjects/langgraph-redis-plain-workload-messages-records-25-ee096b/requirements.lock}
