# Repeats this run from its locks: amibench sweep repeat.yaml --out ANOTHER_FOLDER
repeats: 2
edits: [T1, T2, T3, T4, T5, T6, T7, T8, T9]
variants: all
timeout: 60
memory: 4096
isolation: fork
subjects:
- {name: langgraph-sqlite plain, store: langgraph-sqlite, serializer: plain, workload: counter, api: sync, records: 5, lock: subjects/langgraph-sqlite-plain-0b9754/requirements.lock}
- {name: langgraph-sqlite encrypted, store: langgraph-sqlite, serializer: encrypted, workload: counter, api: sync, records: 5, lock: subjects/langgraph-sqlite-encrypted-39a569/requirements.lock}
- {name: langgraph-postgres plain, store: langgraph-postgres, serializer: plain, workload: counter, api: sync, records: 5, lock: subjects/langgraph-postgres-plain-6f5094/requirements.lock}
- {name: langgraph-redis plain, store: langgraph-redis, serializer: plain, workload: counter, api: sync, records: 5, lock: subjects/langgraph-redis-plain-b124d5/requirements.lock}
- {name: openai-agents plain, store: openai-agents, serializer: plain, lock: subjects/openai-agents-plain-bae4b3/requirements.lock}
- {name: openai-agents encrypted, store: openai-agents, serializer: encrypted, lock: subjects/openai-agents-encrypted-e3e3c3/requirements.lock}
- {name: llamaindex, store: llamaindex, lock: subjects/llamaindex-656afd/requirements.lock}
- {name: mem0, store: mem0, lock: subjects/mem0-15eb74/requirements.lock}
- {name: letta, store: letta, lock: subjects/letta-5f5615/requirements.lock}
- {name: inspeximus receipts=none, store: inspeximus, receipts: none, anchor: outside, lock: subjects/inspeximus-receipts-none-85a969/requirements.lock}
- {name: inspeximus receipts=unsigned, store: inspeximus, receipts: unsigned, anchor: outside, lock: subjects/inspeximus-receipts-unsigned-d63085/requirements.lock}
- {name: inspeximus receipts=signed, store: inspeximus, receipts: signed, anchor: outside, lock: subjects/inspeximus-receipts-signed-0e7182/requirements.lock}
- {name: inspeximus receipts=signed anchor=inside, store: inspeximus, receipts: signed, anchor: inside, lock: subjects/inspeximus-receipts-signed-anchor-inside-16b63c/requirements.lock}
- {name: langgraph-ledger unkeyed, store: langgraph-ledger, chain: unkeyed, ledger: outside, lock: subjects/langgraph-ledger-unkeyed-71fb5d/requirements.lock}
- {name: langgraph-ledger unkeyed ledger=inside, store: langgraph-ledger, chain: unkeyed, ledger: inside, lock: subjects/langgraph-ledger-unkeyed-ledger-inside-ba0ef5/requirements.lock}
- name: memory-blackbox 0.1.0
  store: memory-blackbox
  ledger: outside
  lock: subjects/memory-blackbox-0.1.0-103781/requirements.lock
  packages: {memory-blackbox: 0.1.0}
- {name: memory-blackbox 0.1.1, store: memory-blackbox, ledger: outside, lock: subjects/memory-blackbox-0.1.1-609517/requirements.lock}
- {name: memory-blackbox 0.1.1 ledger=inside, store: memory-blackbox, ledger: inside, lock: subjects/memory-blackbox-0.1.1-ledger-inside-3e36ea/requirements.lock}
- {name: atelya-attest unkeyed unanchored, store: atelya-attest, chain: unkeyed, anchor: unanchored, lock: subjects/atelya-attest-unkeyed-unanchored-9d9578/requirements.lock}
- {name: atelya-attest unkeyed anchored, store: atelya-attest, chain: unkeyed, anchor: anchored, lock: subjects/atelya-attest-unkeyed-anchored-ddd3d2/requirements.lock}
- {name: atelya-attest keyed unanchored, store: atelya-attest, chain: keyed, anchor: unanchored, lock: subjects/atelya-attest-keyed-unanchored-82283d/requirements.lock}
- {name: atelya-attest keyed anchored, store: atelya-attest, chain: keyed, anchor: anchored, lock: subjects/atelya-attest-keyed-anchored-50a917/requirements.lock}
- {name: continuum unsigned, store: continuum, attestation: unsigned, lock: subjects/continuum-unsigned-c4fa8b/requirements.lock}
- {name: continuum signed, store: continuum, attestation: signed, lock: subjects/continuum-signed-ee352b/requirements.lock}
- {name: acrf-memory-guard, store: acrf-memory-guard, lock: subjects/acrf-memory-guard-75192c/requirements.lock}
