# Every subject of a published claim, at the claimed version, and the configurations that explain their verdicts.
# A store's locked versions are the claimed ones. Needs `make servers`.
repeats: 2
subjects:
  - store: langgraph-sqlite
    serializer: [plain, encrypted]
  - store: langgraph-postgres
  - store: langgraph-redis

  - store: openai-agents
    serializer: [plain, encrypted]
  - store: llamaindex
  - store: mem0
  - store: letta

  - store: inspeximus
    name: inspeximus receipts=none
    receipts: none
  - store: inspeximus
    receipts: unsigned
  - store: inspeximus
    receipts: signed
    anchor: [outside, inside]
  - store: langgraph-ledger
    ledger: [outside, inside]
  - store: memory-blackbox
    name: memory-blackbox 0.1.0
    packages:
      memory-blackbox: "0.1.0"
  - store: memory-blackbox
    name: memory-blackbox 0.1.1
  - store: memory-blackbox
    name: memory-blackbox 0.1.1 ledger=inside
    ledger: inside
  - store: atelya-attest
    chain: [unkeyed, keyed]
    anchor: [unanchored, anchored]
  - store: continuum
    attestation: [unsigned, signed]
  - store: acrf-memory-guard
