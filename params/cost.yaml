# For `amibench cost`: each subject of draft.yaml that detects any edit, after the unprotected one that it is compared with.
# atelya-attest, continuum, atmem and memory-blackbox cannot run unprotected, so they are compared with their defaults.
subjects:
  - store: langgraph-sqlite
    serializer: [plain, encrypted]
  - store: langgraph-ledger
    ledger: [outside, inside]
    against: langgraph-sqlite plain
  - store: langgraph-ledger
    ledger: inside
    anchor: outside
    against: langgraph-sqlite plain
  - store: langgraph-store
  - store: google-adk
    records: calls
    plugin: integrity

  - store: inspeximus
    name: inspeximus receipts=none
    receipts: none
  - store: inspeximus
    receipts: unsigned
  - store: inspeximus
    receipts: signed
    anchor: [outside, inside]
  - &audited
    store: inspeximus
    name: inspeximus every audit
    receipts: signed
    attestation: signed
    witness: outside
  - <<: *audited
    name: inspeximus every audit, encrypted
    serializer: encrypted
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
  - &encrypted
    store: atmem
    checkpoint: outside
    serializer: encrypted
  - <<: *encrypted
    policy: pinned
  - store: acrf-memory-guard

  - &sealed
    name: amibench-seal saver
    store: langgraph-sqlite
    factory: ../examples/sealed/sealed.py:sqlite
    packages: {amibench-seal: ../lib/seal}
    role: ours
  - <<: *sealed
    name: amibench-seal store
    store: langgraph-store
    factory: ../examples/sealed/sealed.py:sqlite_store
