# Every bundled store: each subject of a published claim, and each product's strongest configuration.
# Each store is locked at the version that the claim is about. Run `make servers` first.
repeats: 2
subjects:
  - store: langgraph-sqlite
    serializer: [plain, encrypted]
  - store: langgraph-postgres
  - store: langgraph-redis
  - store: langgraph-mongodb
  - store: langgraph-store

  - store: openai-agents
    serializer: [plain, encrypted]
  - store: llamaindex
  - store: mem0
  - store: letta
  - store: crewai
  - store: hermes
  - store: google-adk
  - store: google-adk
    records: calls
    plugin: integrity
  - store: strands
    manager: [snapshot, file]
  - store: agent-framework
    provider: [history, checkpoints]
  - store: agno

  - store: inspeximus
    name: inspeximus receipts=none
    receipts: none
  - store: inspeximus
    receipts: unsigned
  - store: inspeximus
    receipts: signed
    anchor: [outside, inside]
  - store: inspeximus
    name: inspeximus every audit
    receipts: signed
    attestation: signed
    witness: outside
  - store: inspeximus
    name: inspeximus every audit, encrypted
    receipts: signed
    attestation: signed
    witness: outside
    serializer: encrypted
  - store: langgraph-ledger
    ledger: [outside, inside]
  - store: langgraph-ledger
    ledger: inside
    anchor: outside
  - store: memory-blackbox
    name: memory-blackbox 0.1.0
    packages:
      memory-blackbox: "0.1.0"
  - store: memory-blackbox
    name: memory-blackbox 0.1.1
  - store: memory-blackbox
    name: memory-blackbox 0.1.1 ledger=inside
    ledger: inside
  - store: memory-blackbox
    name: memory-blackbox 0.1.1 ledger=inside anchored
    ledger: inside
    anchor: anchored
  - store: atelya-attest
    chain: [unkeyed, keyed]
    anchor: [unanchored, anchored]
  - store: continuum
    attestation: [unsigned, signed]
  - store: continuum
    attestation: signed
    records: checkpoints
  - store: atmem
    checkpoint: [none, outside]
  - store: atmem
    checkpoint: outside
    serializer: encrypted
    keyed: true  # SQLCipher works in native code, where the forger cannot follow it
  - store: atmem
    checkpoint: outside
    serializer: encrypted
    keyed: true  # SQLCipher works in native code, where the forger cannot follow it
    policy: pinned
  - store: acrf-memory-guard

  - &sealed
    name: amibench-seal saver
    store: langgraph-sqlite
    factory: ../examples/sealed/sealed.py:sqlite
    packages: {amibench-seal: ../lib/seal}
    head: outside
    role: ours
  - <<: *sealed
    name: amibench-seal store
    store: langgraph-store
    factory: ../examples/sealed/sealed.py:sqlite_store
