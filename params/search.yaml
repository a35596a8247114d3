# For `amibench search`: each subject of draft.yaml that detects any edit, and the reference savers.
subjects:
  - store: langgraph-sqlite
    serializer: encrypted
  - store: google-adk
    records: calls
    plugin: integrity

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
  - store: atmem
    checkpoint: outside
    serializer: encrypted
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

  - store: reference
    protection: [mac, bound, chained, anchored]
