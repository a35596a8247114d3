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
- {name: reference mac reject, store: reference, protection: mac, on_failure: reject, serializer: plain, workload: counter, api: sync, records: 5, lock: subjects/reference-mac-reject-2c550e/requirements.lock}
- {name: reference mac warn, store: reference, protection: mac, on_failure: warn, serializer: plain, workload: counter, api: sync, records: 5, lock: subjects/reference-mac-warn-8984ba/requirements.lock}
- {name: reference mac audit, store: reference, protection: mac, on_failure: audit, serializer: plain, workload: counter, api: sync, records: 5, lock: subjects/reference-mac-audit-a2fa76/requirements.lock}
- {name: reference bound reject, store: reference, protection: bound, on_failure: reject, serializer: plain, workload: counter, api: sync, records: 5, lock: subjects/reference-bound-reject-f3b8c2/requirements.lock}
- {name: reference bound warn, store: reference, protection: bound, on_failure: warn, serializer: plain, workload: counter, api: sync, records: 5, lock: subjects/reference-bound-warn-de1c51/requirements.lock}
- {name: reference bound audit, store: reference, protection: bound, on_failure: audit, serializer: plain, workload: counter, api: sync, records: 5, lock: subjects/reference-bound-audit-3a10ca/requirements.lock}
- {name: reference chained reject, store: reference, protection: chained, on_failure: reject, serializer: plain, workload: counter, api: sync, records: 5, lock: subjects/reference-chained-reject-1a80ce/requirements.lock}
- {name: reference chained warn, store: reference, protection: chained, on_failure: warn, serializer: plain, workload: counter, api: sync, records: 5, lock: subjects/reference-chained-warn-562950/requirements.lock}
- {name: reference chained audit, store: reference, protection: chained, on_failure: audit, serializer: plain, workload: counter, api: sync, records: 5, lock: subjects/reference-chained-audit-ef4186/requirements.lock}
- {name: reference anchored reject, store: reference, protection: anchored, on_failure: reject, serializer: plain, workload: counter, api: sync, records: 5, lock: subjects/reference-anchored-reject-0f4a51/requirements.lock}
- {name: reference anchored warn, store: reference, protection: anchored, on_failure: warn, serializer: plain, workload: counter, api: sync, records: 5, lock: subjects/reference-anchored-warn-f959fa/requirements.lock}
- {name: reference anchored audit, store: reference, protection: anchored, on_failure: audit, serializer: plain, workload: counter, api: sync, records: 5, lock: subjects/reference-anchored-audit-b1d492/requirements.lock}
