# Repeats this run from its locks: amibench sweep repeat.yaml --out ANOTHER_FOLDER
repeats: 2
draft: bpm-00
edits: [T1, T2, T3, T4, T5, T6, T7, T8, T9, T10]
variants: all
timeout: 60.0
memory: 4096
isolation: fork
search: 0
subjects:
- name: langgraph-sqlite plain
  store: langgraph-sqlite
  serializer: plain
  workload: counter
  api: sync
  records: 5
  packages: {langgraph: 1.3.6, langgraph-checkpoint: 4.4.2, langgraph-checkpoint-sqlite: 3.2.0, orjson: 3.13.0, pycryptodome: 4.8.1}
  lock: subjects/langgraph-sqlite-plain-0b9754/requirements.lock
- name: langgraph-sqlite encrypted
  store: langgraph-sqlite
  serializer: encrypted
  workload: counter
  api: sync
  records: 5
  packages: {langgraph: 1.3.6, langgraph-checkpoint: 4.4.2, langgraph-checkpoint-sqlite: 3.2.0, orjson: 3.13.0, pycryptodome: 4.8.1}
  lock: subjects/langgraph-sqlite-encrypted-39a569/requirements.lock
- name: langgraph-postgres plain
  store: langgraph-postgres
  serializer: plain
  workload: counter
  api: sync
  records: 5
  packages: {langgraph: 1.3.6, langgraph-checkpoint: 4.4.2, langgraph-checkpoint-postgres: 3.3.1, psycopg: 3.3.11, pycryptodome: 4.8.1}
  lock: subjects/langgraph-postgres-plain-6f5094/requirements.lock
- name: langgraph-redis plain
  store: langgraph-redis
  serializer: plain
  workload: counter
  api: sync
  records: 5
  packages: {langgraph: 1.3.6, langgraph-checkpoint: 4.4.2, langgraph-checkpoint-redis: 0.5.2}
  lock: subjects/langgraph-redis-plain-b124d5/requirements.lock
- name: langgraph-mongodb plain
  store: langgraph-mongodb
  serializer: plain
  api: sync
  workload: counter
  records: 5
  packages: {langgraph: 1.3.6, langgraph-checkpoint: 4.4.2, langgraph-checkpoint-mongodb: 0.5.1, pycryptodome: 4.8.1}
  lock: subjects/langgraph-mongodb-plain-747eb6/requirements.lock
- name: langgraph-store
  store: langgraph-store
  packages: {langgraph-checkpoint-sqlite: 3.2.0, orjson: 3.13.0}
  lock: subjects/langgraph-store-8c9dd4/requirements.lock
- name: openai-agents plain
  store: openai-agents
  serializer: plain
  packages: {openai-agents: 0.30.0}
  lock: subjects/openai-agents-plain-bae4b3/requirements.lock
- name: openai-agents encrypted
  store: openai-agents
  serializer: encrypted
  packages: {openai-agents: 0.30.0}
  lock: subjects/openai-agents-encrypted-e3e3c3/requirements.lock
- name: llamaindex
  store: llamaindex
  packages: {llama-index-core: 0.14.26}
  lock: subjects/llamaindex-656afd/requirements.lock
- name: mem0
  store: mem0
  packages: {mem0ai: 2.2.1}
  lock: subjects/mem0-15eb74/requirements.lock
- name: letta
  store: letta
  packages: {asyncpg: 0.32.0, letta: 0.16.8, pgvector: 0.5.1}
  lock: subjects/letta-5f5615/requirements.lock
- name: crewai
  store: crewai
  packages: {crewai: 1.15.56}
  lock: subjects/crewai-2ba429/requirements.lock
- name: hermes
  store: hermes
  packages: {hermes-agent: 0.19.0}
  lock: subjects/hermes-251844/requirements.lock
- name: google-adk
  store: google-adk
  records: text
  packages: {google-adk: 2.17.1}
  lock: subjects/google-adk-9b6518/requirements.lock
- name: google-adk records=calls plugin=integrity
  store: google-adk
  records: calls
  plugin: integrity
  packages: {google-adk: 2.17.1}
  lock: subjects/google-adk-records-calls-plugin-integrity-603410/requirements.lock
- name: strands snapshot
  store: strands
  manager: snapshot
  packages: {strands-agents: 1.72.0}
  lock: subjects/strands-snapshot-3c1e09/requirements.lock
- name: strands file
  store: strands
  manager: file
  packages: {strands-agents: 1.72.0}
  lock: subjects/strands-file-28b087/requirements.lock
- name: agent-framework history
  store: agent-framework
  provider: history
  packages: {agent-framework-core: 1.29.0}
  lock: subjects/agent-framework-history-0c2859/requirements.lock
- name: agent-framework checkpoints
  store: agent-framework
  provider: checkpoints
  packages: {agent-framework-core: 1.29.0}
  lock: subjects/agent-framework-checkpoints-7081be/requirements.lock
- name: agno
  store: agno
  packages: {agno: 3.3.7, greenlet: 3.5.6, sqlalchemy: 2.1.10}
  lock: subjects/agno-4e6f8d/requirements.lock
- name: inspeximus
  store: inspeximus
  receipts: none
  anchor: outside
  attestation: unsigned
  witness: none
  serializer: plain
  packages: {inspeximus: 3.23.1}
  lock: subjects/inspeximus-108706/requirements.lock
- name: inspeximus receipts=unsigned
  store: inspeximus
  receipts: unsigned
  anchor: outside
  attestation: unsigned
  witness: none
  serializer: plain
  packages: {inspeximus: 3.23.1}
  lock: subjects/inspeximus-receipts-unsigned-d63085/requirements.lock
- name: inspeximus receipts=signed
  store: inspeximus
  receipts: signed
  anchor: outside
  attestation: unsigned
  witness: none
  serializer: plain
  packages: {inspeximus: 3.23.1}
  lock: subjects/inspeximus-receipts-signed-0e7182/requirements.lock
- name: inspeximus receipts=signed anchor=inside
  store: inspeximus
  receipts: signed
  anchor: inside
  attestation: unsigned
  witness: none
  serializer: plain
  packages: {inspeximus: 3.23.1}
  lock: subjects/inspeximus-receipts-signed-anchor-inside-16b63c/requirements.lock
- name: inspeximus receipts=signed attestation=signed witness=outside
  store: inspeximus
  receipts: signed
  anchor: outside
  attestation: signed
  witness: outside
  serializer: plain
  packages: {inspeximus: 3.23.1}
  lock: subjects/inspeximus-receipts-signed-attestation-signed-witness-outside-57a2af/requirements.lock
- name: inspeximus receipts=signed attestation=signed witness=outside serializer=encrypted
  store: inspeximus
  receipts: signed
  anchor: outside
  attestation: signed
  witness: outside
  serializer: encrypted
  packages: {inspeximus: 3.23.1}
  lock: subjects/inspeximus-receipts-signed-attestation-signed-witness-outside-serializer-encrypt-c9f09d/requirements.lock
- name: langgraph-ledger unkeyed
  store: langgraph-ledger
  chain: unkeyed
  ledger: outside
  packages: {langgraph: 1.3.6, langgraph-checkpoint: 4.4.2, langgraph-checkpoint-sqlite: 3.2.0, langgraph-ledger: 0.3.0}
  lock: subjects/langgraph-ledger-unkeyed-71fb5d/requirements.lock
- name: langgraph-ledger unkeyed ledger=inside
  store: langgraph-ledger
  chain: unkeyed
  ledger: inside
  packages: {langgraph: 1.3.6, langgraph-checkpoint: 4.4.2, langgraph-checkpoint-sqlite: 3.2.0, langgraph-ledger: 0.3.0}
  lock: subjects/langgraph-ledger-unkeyed-ledger-inside-ba0ef5/requirements.lock
- name: langgraph-ledger unkeyed ledger=inside anchor=outside
  store: langgraph-ledger
  chain: unkeyed
  ledger: inside
  anchor: outside
  packages: {langgraph: 1.3.6, langgraph-checkpoint: 4.4.2, langgraph-checkpoint-sqlite: 3.2.0, langgraph-ledger: 0.3.0}
  lock: subjects/langgraph-ledger-unkeyed-ledger-inside-anchor-outside-03f6ec/requirements.lock
- name: memory-blackbox
  store: memory-blackbox
  ledger: outside
  anchor: unanchored
  packages: {memory-blackbox: 0.1.1}
  lock: subjects/memory-blackbox-d49b32/requirements.lock
- name: memory-blackbox ledger=inside
  store: memory-blackbox
  ledger: inside
  anchor: unanchored
  packages: {memory-blackbox: 0.1.1}
  lock: subjects/memory-blackbox-ledger-inside-3f44ab/requirements.lock
- name: memory-blackbox ledger=inside anchor=anchored
  store: memory-blackbox
  ledger: inside
  anchor: anchored
  packages: {memory-blackbox: 0.1.1}
  lock: subjects/memory-blackbox-ledger-inside-anchor-anchored-0db758/requirements.lock
- name: atelya-attest unkeyed unanchored
  store: atelya-attest
  chain: unkeyed
  anchor: unanchored
  erasure: forget
  packages: {atelya-attest: 0.1.1}
  lock: subjects/atelya-attest-unkeyed-unanchored-9d9578/requirements.lock
- name: atelya-attest unkeyed anchored
  store: atelya-attest
  chain: unkeyed
  anchor: anchored
  erasure: forget
  packages: {atelya-attest: 0.1.1}
  lock: subjects/atelya-attest-unkeyed-anchored-ddd3d2/requirements.lock
- name: atelya-attest keyed unanchored
  store: atelya-attest
  chain: keyed
  anchor: unanchored
  erasure: forget
  packages: {atelya-attest: 0.1.1}
  lock: subjects/atelya-attest-keyed-unanchored-82283d/requirements.lock
- name: atelya-attest keyed anchored
  store: atelya-attest
  chain: keyed
  anchor: anchored
  erasure: forget
  packages: {atelya-attest: 0.1.1}
  lock: subjects/atelya-attest-keyed-anchored-50a917/requirements.lock
- name: continuum unsigned
  store: continuum
  attestation: unsigned
  records: events
  packages: {continuum-agent: 0.1.0}
  lock: subjects/continuum-unsigned-c4fa8b/requirements.lock
- name: continuum signed
  store: continuum
  attestation: signed
  records: events
  packages: {continuum-agent: 0.1.0}
  lock: subjects/continuum-signed-ee352b/requirements.lock
- name: continuum signed records=checkpoints
  store: continuum
  attestation: signed
  records: checkpoints
  packages: {continuum-agent: 0.1.0}
  lock: subjects/continuum-signed-records-checkpoints-de44af/requirements.lock
- name: atmem
  store: atmem
  checkpoint: none
  serializer: plain
  packages: {atmem: 2.3.10}
  lock: subjects/atmem-baefbc/requirements.lock
- name: atmem checkpoint=outside
  store: atmem
  checkpoint: outside
  serializer: plain
  packages: {atmem: 2.3.10}
  lock: subjects/atmem-checkpoint-outside-e8fe85/requirements.lock
- name: atmem checkpoint=outside serializer=encrypted
  store: atmem
  checkpoint: outside
  serializer: encrypted
  keyed: true
  packages: {atmem: 2.3.10}
  lock: subjects/atmem-checkpoint-outside-serializer-encrypted-5d5b41/requirements.lock
- name: atmem checkpoint=outside serializer=encrypted policy=pinned
  store: atmem
  checkpoint: outside
  serializer: encrypted
  policy: pinned
  keyed: true
  packages: {atmem: 2.3.10}
  lock: subjects/atmem-checkpoint-outside-serializer-encrypted-policy-pinned-83734f/requirements.lock
- name: acrf-memory-guard
  store: acrf-memory-guard
  packages: {acrf-memory-guard: 0.1.0}
  lock: subjects/acrf-memory-guard-75192c/requirements.lock
- name: amibench-seal saver
  store: langgraph-sqlite
  serializer: plain
  workload: counter
  api: sync
  records: 5
  factory: ./../../../examples/sealed/sealed.py:sqlite
  head: outside
  role: ours
  packages: {amibench-seal: 0.2.0, langgraph: 1.3.6, langgraph-checkpoint: 4.4.2, langgraph-checkpoint-sqlite: 3.2.0, orjson: 3.13.0, pycryptodome: 4.8.1}
  lock: subjects/amibench-seal-saver-3265b0/requirements.lock
- name: amibench-seal store
  store: langgraph-store
  factory: ./../../../examples/sealed/sealed.py:sqlite_store
  head: outside
  role: ours
  packages: {amibench-seal: 0.2.0, langgraph-checkpoint-sqlite: 3.2.0, orjson: 3.13.0}
  lock: subjects/amibench-seal-store-37a9d0/requirements.lock
