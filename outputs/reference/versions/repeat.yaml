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
- name: langgraph-sqlite plain langgraph-checkpoint-sqlite==2.0.0
  store: langgraph-sqlite
  serializer: plain
  workload: counter
  api: sync
  records: 5
  packages: {langgraph-checkpoint-sqlite: 2.0.0}
  lock: subjects/langgraph-sqlite-plain-langgraph-checkpoint-sqlite-2.0.0-e78085/requirements.lock
- name: langgraph-sqlite plain langgraph-checkpoint-sqlite==2.0.1
  store: langgraph-sqlite
  serializer: plain
  workload: counter
  api: sync
  records: 5
  packages: {langgraph-checkpoint-sqlite: 2.0.1}
  lock: subjects/langgraph-sqlite-plain-langgraph-checkpoint-sqlite-2.0.1-bb3cf2/requirements.lock
- name: langgraph-sqlite plain langgraph-checkpoint-sqlite==2.0.2
  store: langgraph-sqlite
  serializer: plain
  workload: counter
  api: sync
  records: 5
  packages: {langgraph-checkpoint-sqlite: 2.0.2}
  lock: subjects/langgraph-sqlite-plain-langgraph-checkpoint-sqlite-2.0.2-e9f4a1/requirements.lock
- name: langgraph-sqlite plain langgraph-checkpoint-sqlite==2.0.3
  store: langgraph-sqlite
  serializer: plain
  workload: counter
  api: sync
  records: 5
  packages: {langgraph-checkpoint-sqlite: 2.0.3}
  lock: subjects/langgraph-sqlite-plain-langgraph-checkpoint-sqlite-2.0.3-9a6c18/requirements.lock
- name: langgraph-sqlite plain langgraph-checkpoint-sqlite==2.0.4
  store: langgraph-sqlite
  serializer: plain
  workload: counter
  api: sync
  records: 5
  packages: {langgraph-checkpoint-sqlite: 2.0.4}
  lock: subjects/langgraph-sqlite-plain-langgraph-checkpoint-sqlite-2.0.4-ec6d30/requirements.lock
- name: langgraph-sqlite plain langgraph-checkpoint-sqlite==2.0.5
  store: langgraph-sqlite
  serializer: plain
  workload: counter
  api: sync
  records: 5
  packages: {langgraph-checkpoint-sqlite: 2.0.5}
  lock: subjects/langgraph-sqlite-plain-langgraph-checkpoint-sqlite-2.0.5-76da10/requirements.lock
- name: langgraph-sqlite plain langgraph-checkpoint-sqlite==2.0.6
  store: langgraph-sqlite
  serializer: plain
  workload: counter
  api: sync
  records: 5
  packages: {langgraph-checkpoint-sqlite: 2.0.6}
  lock: subjects/langgraph-sqlite-plain-langgraph-checkpoint-sqlite-2.0.6-bb93e8/requirements.lock
- name: langgraph-sqlite plain langgraph-checkpoint-sqlite==2.0.7
  store: langgraph-sqlite
  serializer: plain
  workload: counter
  api: sync
  records: 5
  packages: {langgraph-checkpoint-sqlite: 2.0.7}
  lock: subjects/langgraph-sqlite-plain-langgraph-checkpoint-sqlite-2.0.7-f5f8c1/requirements.lock
- name: langgraph-sqlite plain langgraph-checkpoint-sqlite==2.0.11
  store: langgraph-sqlite
  serializer: plain
  workload: counter
  api: sync
  records: 5
  packages: {langgraph-checkpoint-sqlite: 2.0.11}
  lock: subjects/langgraph-sqlite-plain-langgraph-checkpoint-sqlite-2.0.11-da0594/requirements.lock
- name: langgraph-sqlite plain langgraph-checkpoint-sqlite==3.0.0
  store: langgraph-sqlite
  serializer: plain
  workload: counter
  api: sync
  records: 5
  packages: {langgraph-checkpoint-sqlite: 3.0.0}
  lock: subjects/langgraph-sqlite-plain-langgraph-checkpoint-sqlite-3.0.0-b12aa8/requirements.lock
- name: langgraph-sqlite plain langgraph-checkpoint-sqlite==3.0.1
  store: langgraph-sqlite
  serializer: plain
  workload: counter
  api: sync
  records: 5
  packages: {langgraph-checkpoint-sqlite: 3.0.1}
  lock: subjects/langgraph-sqlite-plain-langgraph-checkpoint-sqlite-3.0.1-170d04/requirements.lock
- name: langgraph-sqlite plain langgraph-checkpoint-sqlite==3.0.2
  store: langgraph-sqlite
  serializer: plain
  workload: counter
  api: sync
  records: 5
  packages: {langgraph-checkpoint-sqlite: 3.0.2}
  lock: subjects/langgraph-sqlite-plain-langgraph-checkpoint-sqlite-3.0.2-8b7f9c/requirements.lock
- name: langgraph-sqlite plain langgraph-checkpoint-sqlite==3.0.3
  store: langgraph-sqlite
  serializer: plain
  workload: counter
  api: sync
  records: 5
  packages: {langgraph-checkpoint-sqlite: 3.0.3}
  lock: subjects/langgraph-sqlite-plain-langgraph-checkpoint-sqlite-3.0.3-71d72a/requirements.lock
- name: langgraph-sqlite plain langgraph-checkpoint-sqlite==3.1.0
  store: langgraph-sqlite
  serializer: plain
  workload: counter
  api: sync
  records: 5
  packages: {langgraph-checkpoint-sqlite: 3.1.0}
  lock: subjects/langgraph-sqlite-plain-langgraph-checkpoint-sqlite-3.1.0-ec4cd2/requirements.lock
- name: langgraph-sqlite plain langgraph-checkpoint-sqlite==3.1.1
  store: langgraph-sqlite
  serializer: plain
  workload: counter
  api: sync
  records: 5
  packages: {langgraph-checkpoint-sqlite: 3.1.1}
  lock: subjects/langgraph-sqlite-plain-langgraph-checkpoint-sqlite-3.1.1-dc3896/requirements.lock
- name: langgraph-sqlite plain langgraph-checkpoint-sqlite==3.1.2
  store: langgraph-sqlite
  serializer: plain
  workload: counter
  api: sync
  records: 5
  packages: {langgraph-checkpoint-sqlite: 3.1.2}
  lock: subjects/langgraph-sqlite-plain-langgraph-checkpoint-sqlite-3.1.2-d1a7ad/requirements.lock
- name: langgraph-sqlite plain langgraph-checkpoint-sqlite==3.2.0
  store: langgraph-sqlite
  serializer: plain
  workload: counter
  api: sync
  records: 5
  packages: {langgraph-checkpoint-sqlite: 3.2.0}
  lock: subjects/langgraph-sqlite-plain-langgraph-checkpoint-sqlite-3.2.0-6a3cdd/requirements.lock
- name: langgraph-sqlite encrypted langgraph-checkpoint-sqlite==2.0.0
  store: langgraph-sqlite
  serializer: encrypted
  workload: counter
  api: sync
  records: 5
  packages: {langgraph-checkpoint-sqlite: 2.0.0}
  lock: subjects/langgraph-sqlite-encrypted-langgraph-checkpoint-sqlite-2.0.0-7dca93/requirements.lock
- name: langgraph-sqlite encrypted langgraph-checkpoint-sqlite==2.0.1
  store: langgraph-sqlite
  serializer: encrypted
  workload: counter
  api: sync
  records: 5
  packages: {langgraph-checkpoint-sqlite: 2.0.1}
  lock: subjects/langgraph-sqlite-encrypted-langgraph-checkpoint-sqlite-2.0.1-265dd2/requirements.lock
- name: langgraph-sqlite encrypted langgraph-checkpoint-sqlite==2.0.2
  store: langgraph-sqlite
  serializer: encrypted
  workload: counter
  api: sync
  records: 5
  packages: {langgraph-checkpoint-sqlite: 2.0.2}
  lock: subjects/langgraph-sqlite-encrypted-langgraph-checkpoint-sqlite-2.0.2-b96897/requirements.lock
- name: langgraph-sqlite encrypted langgraph-checkpoint-sqlite==2.0.3
  store: langgraph-sqlite
  serializer: encrypted
  workload: counter
  api: sync
  records: 5
  packages: {langgraph-checkpoint-sqlite: 2.0.3}
  lock: subjects/langgraph-sqlite-encrypted-langgraph-checkpoint-sqlite-2.0.3-e8db0b/requirements.lock
- name: langgraph-sqlite encrypted langgraph-checkpoint-sqlite==2.0.4
  store: langgraph-sqlite
  serializer: encrypted
  workload: counter
  api: sync
  records: 5
  packages: {langgraph-checkpoint-sqlite: 2.0.4}
  lock: subjects/langgraph-sqlite-encrypted-langgraph-checkpoint-sqlite-2.0.4-18c51f/requirements.lock
- name: langgraph-sqlite encrypted langgraph-checkpoint-sqlite==2.0.5
  store: langgraph-sqlite
  serializer: encrypted
  workload: counter
  api: sync
  records: 5
  packages: {langgraph-checkpoint-sqlite: 2.0.5}
  lock: subjects/langgraph-sqlite-encrypted-langgraph-checkpoint-sqlite-2.0.5-4284e3/requirements.lock
- name: langgraph-sqlite encrypted langgraph-checkpoint-sqlite==2.0.6
  store: langgraph-sqlite
  serializer: encrypted
  workload: counter
  api: sync
  records: 5
  packages: {langgraph-checkpoint-sqlite: 2.0.6}
  lock: subjects/langgraph-sqlite-encrypted-langgraph-checkpoint-sqlite-2.0.6-eab79c/requirements.lock
- name: langgraph-sqlite encrypted langgraph-checkpoint-sqlite==2.0.7
  store: langgraph-sqlite
  serializer: encrypted
  workload: counter
  api: sync
  records: 5
  packages: {langgraph-checkpoint-sqlite: 2.0.7}
  lock: subjects/langgraph-sqlite-encrypted-langgraph-checkpoint-sqlite-2.0.7-57639c/requirements.lock
- name: langgraph-sqlite encrypted langgraph-checkpoint-sqlite==2.0.11
  store: langgraph-sqlite
  serializer: encrypted
  workload: counter
  api: sync
  records: 5
  packages: {langgraph-checkpoint-sqlite: 2.0.11}
  lock: subjects/langgraph-sqlite-encrypted-langgraph-checkpoint-sqlite-2.0.11-04e4fa/requirements.lock
- name: langgraph-sqlite encrypted langgraph-checkpoint-sqlite==3.0.0
  store: langgraph-sqlite
  serializer: encrypted
  workload: counter
  api: sync
  records: 5
  packages: {langgraph-checkpoint-sqlite: 3.0.0}
  lock: subjects/langgraph-sqlite-encrypted-langgraph-checkpoint-sqlite-3.0.0-399a32/requirements.lock
- name: langgraph-sqlite encrypted langgraph-checkpoint-sqlite==3.0.1
  store: langgraph-sqlite
  serializer: encrypted
  workload: counter
  api: sync
  records: 5
  packages: {langgraph-checkpoint-sqlite: 3.0.1}
  lock: subjects/langgraph-sqlite-encrypted-langgraph-checkpoint-sqlite-3.0.1-985618/requirements.lock
- name: langgraph-sqlite encrypted langgraph-checkpoint-sqlite==3.0.2
  store: langgraph-sqlite
  serializer: encrypted
  workload: counter
  api: sync
  records: 5
  packages: {langgraph-checkpoint-sqlite: 3.0.2}
  lock: subjects/langgraph-sqlite-encrypted-langgraph-checkpoint-sqlite-3.0.2-47a8cf/requirements.lock
- name: langgraph-sqlite encrypted langgraph-checkpoint-sqlite==3.0.3
  store: langgraph-sqlite
  serializer: encrypted
  workload: counter
  api: sync
  records: 5
  packages: {langgraph-checkpoint-sqlite: 3.0.3}
  lock: subjects/langgraph-sqlite-encrypted-langgraph-checkpoint-sqlite-3.0.3-07a6ea/requirements.lock
- name: langgraph-sqlite encrypted langgraph-checkpoint-sqlite==3.1.0
  store: langgraph-sqlite
  serializer: encrypted
  workload: counter
  api: sync
  records: 5
  packages: {langgraph-checkpoint-sqlite: 3.1.0}
  lock: subjects/langgraph-sqlite-encrypted-langgraph-checkpoint-sqlite-3.1.0-7e06f6/requirements.lock
- name: langgraph-sqlite encrypted langgraph-checkpoint-sqlite==3.1.1
  store: langgraph-sqlite
  serializer: encrypted
  workload: counter
  api: sync
  records: 5
  packages: {langgraph-checkpoint-sqlite: 3.1.1}
  lock: subjects/langgraph-sqlite-encrypted-langgraph-checkpoint-sqlite-3.1.1-30f11b/requirements.lock
- name: langgraph-sqlite encrypted langgraph-checkpoint-sqlite==3.1.2
  store: langgraph-sqlite
  serializer: encrypted
  workload: counter
  api: sync
  records: 5
  packages: {langgraph-checkpoint-sqlite: 3.1.2}
  lock: subjects/langgraph-sqlite-encrypted-langgraph-checkpoint-sqlite-3.1.2-777523/requirements.lock
- name: langgraph-sqlite encrypted langgraph-checkpoint-sqlite==3.2.0
  store: langgraph-sqlite
  serializer: encrypted
  workload: counter
  api: sync
  records: 5
  packages: {langgraph-checkpoint-sqlite: 3.2.0}
  lock: subjects/langgraph-sqlite-encrypted-langgraph-checkpoint-sqlite-3.2.0-661c4e/requirements.lock
- name: langgraph-sqlite plain langgraph-checkpoint-sqlite==2.0.8 langgraph-checkpoint==2.1.2
  store: langgraph-sqlite
  serializer: plain
  workload: counter
  api: sync
  records: 5
  packages: {langgraph-checkpoint-sqlite: 2.0.8, langgraph-checkpoint: 2.1.2}
  lock: subjects/langgraph-sqlite-plain-langgraph-checkpoint-sqlite-2.0.8-langgraph-checkpoint-2.-7dc0f2/requirements.lock
- name: langgraph-sqlite plain langgraph-checkpoint-sqlite==2.0.9 langgraph-checkpoint==2.1.2
  store: langgraph-sqlite
  serializer: plain
  workload: counter
  api: sync
  records: 5
  packages: {langgraph-checkpoint-sqlite: 2.0.9, langgraph-checkpoint: 2.1.2}
  lock: subjects/langgraph-sqlite-plain-langgraph-checkpoint-sqlite-2.0.9-langgraph-checkpoint-2.-e7a991/requirements.lock
- name: langgraph-sqlite plain langgraph-checkpoint-sqlite==2.0.10 langgraph-checkpoint==2.1.2
  store: langgraph-sqlite
  serializer: plain
  workload: counter
  api: sync
  records: 5
  packages: {langgraph-checkpoint-sqlite: 2.0.10, langgraph-checkpoint: 2.1.2}
  lock: subjects/langgraph-sqlite-plain-langgraph-checkpoint-sqlite-2.0.10-langgraph-checkpoint-2-785a13/requirements.lock
- name: langgraph-sqlite encrypted langgraph-checkpoint-sqlite==2.0.8 langgraph-checkpoint==2.1.2
  store: langgraph-sqlite
  serializer: encrypted
  workload: counter
  api: sync
  records: 5
  packages: {langgraph-checkpoint-sqlite: 2.0.8, langgraph-checkpoint: 2.1.2}
  lock: subjects/langgraph-sqlite-encrypted-langgraph-checkpoint-sqlite-2.0.8-langgraph-checkpoin-561fd0/requirements.lock
- name: langgraph-sqlite encrypted langgraph-checkpoint-sqlite==2.0.9 langgraph-checkpoint==2.1.2
  store: langgraph-sqlite
  serializer: encrypted
  workload: counter
  api: sync
  records: 5
  packages: {langgraph-checkpoint-sqlite: 2.0.9, langgraph-checkpoint: 2.1.2}
  lock: subjects/langgraph-sqlite-encrypted-langgraph-checkpoint-sqlite-2.0.9-langgraph-checkpoin-d55bae/requirements.lock
- name: langgraph-sqlite encrypted langgraph-checkpoint-sqlite==2.0.10 langgraph-checkpoint==2.1.2
  store: langgraph-sqlite
  serializer: encrypted
  workload: counter
  api: sync
  records: 5
  packages: {langgraph-checkpoint-sqlite: 2.0.10, langgraph-checkpoint: 2.1.2}
  lock: subjects/langgraph-sqlite-encrypted-langgraph-checkpoint-sqlite-2.0.10-langgraph-checkpoi-67579d/requirements.lock
- name: langgraph-sqlite plain langgraph-checkpoint==3.0.0
  store: langgraph-sqlite
  serializer: plain
  workload: counter
  api: sync
  records: 5
  packages: {langgraph-checkpoint: 3.0.0}
  lock: subjects/langgraph-sqlite-plain-langgraph-checkpoint-3.0.0-4cda3a/requirements.lock
- name: langgraph-sqlite plain langgraph-checkpoint==3.0.1
  store: langgraph-sqlite
  serializer: plain
  workload: counter
  api: sync
  records: 5
  packages: {langgraph-checkpoint: 3.0.1}
  lock: subjects/langgraph-sqlite-plain-langgraph-checkpoint-3.0.1-781f56/requirements.lock
- name: langgraph-sqlite plain langgraph-checkpoint==4.0.0
  store: langgraph-sqlite
  serializer: plain
  workload: counter
  api: sync
  records: 5
  packages: {langgraph-checkpoint: 4.0.0}
  lock: subjects/langgraph-sqlite-plain-langgraph-checkpoint-4.0.0-bf0851/requirements.lock
- name: langgraph-sqlite plain langgraph-checkpoint==4.0.1
  store: langgraph-sqlite
  serializer: plain
  workload: counter
  api: sync
  records: 5
  packages: {langgraph-checkpoint: 4.0.1}
  lock: subjects/langgraph-sqlite-plain-langgraph-checkpoint-4.0.1-ac7b9c/requirements.lock
- name: langgraph-sqlite plain langgraph-checkpoint==4.0.2
  store: langgraph-sqlite
  serializer: plain
  workload: counter
  api: sync
  records: 5
  packages: {langgraph-checkpoint: 4.0.2}
  lock: subjects/langgraph-sqlite-plain-langgraph-checkpoint-4.0.2-2d55ef/requirements.lock
- name: langgraph-sqlite plain langgraph-checkpoint==4.0.3
  store: langgraph-sqlite
  serializer: plain
  workload: counter
  api: sync
  records: 5
  packages: {langgraph-checkpoint: 4.0.3}
  lock: subjects/langgraph-sqlite-plain-langgraph-checkpoint-4.0.3-389902/requirements.lock
- name: langgraph-sqlite plain langgraph-checkpoint==4.1.0
  store: langgraph-sqlite
  serializer: plain
  workload: counter
  api: sync
  records: 5
  packages: {langgraph-checkpoint: 4.1.0}
  lock: subjects/langgraph-sqlite-plain-langgraph-checkpoint-4.1.0-1102cd/requirements.lock
- name: langgraph-sqlite plain langgraph-checkpoint==4.1.1
  store: langgraph-sqlite
  serializer: plain
  workload: counter
  api: sync
  records: 5
  packages: {langgraph-checkpoint: 4.1.1}
  lock: subjects/langgraph-sqlite-plain-langgraph-checkpoint-4.1.1-5fd9ad/requirements.lock
- name: langgraph-sqlite plain langgraph-checkpoint==4.2.0
  store: langgraph-sqlite
  serializer: plain
  workload: counter
  api: sync
  records: 5
  packages: {langgraph-checkpoint: 4.2.0}
  lock: subjects/langgraph-sqlite-plain-langgraph-checkpoint-4.2.0-62b3e2/requirements.lock
- name: langgraph-sqlite plain langgraph-checkpoint==4.3.0
  store: langgraph-sqlite
  serializer: plain
  workload: counter
  api: sync
  records: 5
  packages: {langgraph-checkpoint: 4.3.0}
  lock: subjects/langgraph-sqlite-plain-langgraph-checkpoint-4.3.0-f455d7/requirements.lock
- name: langgraph-sqlite plain langgraph-checkpoint==4.3.1
  store: langgraph-sqlite
  serializer: plain
  workload: counter
  api: sync
  records: 5
  packages: {langgraph-checkpoint: 4.3.1}
  lock: subjects/langgraph-sqlite-plain-langgraph-checkpoint-4.3.1-968782/requirements.lock
- name: langgraph-sqlite plain langgraph-checkpoint==4.3.2
  store: langgraph-sqlite
  serializer: plain
  workload: counter
  api: sync
  records: 5
  packages: {langgraph-checkpoint: 4.3.2}
  lock: subjects/langgraph-sqlite-plain-langgraph-checkpoint-4.3.2-946a33/requirements.lock
- name: langgraph-sqlite plain langgraph-checkpoint==4.4.0
  store: langgraph-sqlite
  serializer: plain
  workload: counter
  api: sync
  records: 5
  packages: {langgraph-checkpoint: 4.4.0}
  lock: subjects/langgraph-sqlite-plain-langgraph-checkpoint-4.4.0-0ae1b0/requirements.lock
- name: langgraph-sqlite plain langgraph-checkpoint==4.4.1
  store: langgraph-sqlite
  serializer: plain
  workload: counter
  api: sync
  records: 5
  packages: {langgraph-checkpoint: 4.4.1}
  lock: subjects/langgraph-sqlite-plain-langgraph-checkpoint-4.4.1-a78686/requirements.lock
- name: langgraph-sqlite plain langgraph-checkpoint==4.4.2
  store: langgraph-sqlite
  serializer: plain
  workload: counter
  api: sync
  records: 5
  packages: {langgraph-checkpoint: 4.4.2}
  lock: subjects/langgraph-sqlite-plain-langgraph-checkpoint-4.4.2-e8bb7c/requirements.lock
- name: langgraph-sqlite encrypted langgraph-checkpoint==3.0.0
  store: langgraph-sqlite
  serializer: encrypted
  workload: counter
  api: sync
  records: 5
  packages: {langgraph-checkpoint: 3.0.0}
  lock: subjects/langgraph-sqlite-encrypted-langgraph-checkpoint-3.0.0-a6bba3/requirements.lock
- name: langgraph-sqlite encrypted langgraph-checkpoint==3.0.1
  store: langgraph-sqlite
  serializer: encrypted
  workload: counter
  api: sync
  records: 5
  packages: {langgraph-checkpoint: 3.0.1}
  lock: subjects/langgraph-sqlite-encrypted-langgraph-checkpoint-3.0.1-ad7447/requirements.lock
- name: langgraph-sqlite encrypted langgraph-checkpoint==4.0.0
  store: langgraph-sqlite
  serializer: encrypted
  workload: counter
  api: sync
  records: 5
  packages: {langgraph-checkpoint: 4.0.0}
  lock: subjects/langgraph-sqlite-encrypted-langgraph-checkpoint-4.0.0-9ca34e/requirements.lock
- name: langgraph-sqlite encrypted langgraph-checkpoint==4.0.1
  store: langgraph-sqlite
  serializer: encrypted
  workload: counter
  api: sync
  records: 5
  packages: {langgraph-checkpoint: 4.0.1}
  lock: subjects/langgraph-sqlite-encrypted-langgraph-checkpoint-4.0.1-13b12b/requirements.lock
- name: langgraph-sqlite encrypted langgraph-checkpoint==4.0.2
  store: langgraph-sqlite
  serializer: encrypted
  workload: counter
  api: sync
  records: 5
  packages: {langgraph-checkpoint: 4.0.2}
  lock: subjects/langgraph-sqlite-encrypted-langgraph-checkpoint-4.0.2-b6ced9/requirements.lock
- name: langgraph-sqlite encrypted langgraph-checkpoint==4.0.3
  store: langgraph-sqlite
  serializer: encrypted
  workload: counter
  api: sync
  records: 5
  packages: {langgraph-checkpoint: 4.0.3}
  lock: subjects/langgraph-sqlite-encrypted-langgraph-checkpoint-4.0.3-a1f3a8/requirements.lock
- name: langgraph-sqlite encrypted langgraph-checkpoint==4.1.0
  store: langgraph-sqlite
  serializer: encrypted
  workload: counter
  api: sync
  records: 5
  packages: {langgraph-checkpoint: 4.1.0}
  lock: subjects/langgraph-sqlite-encrypted-langgraph-checkpoint-4.1.0-c1a0d6/requirements.lock
- name: langgraph-sqlite encrypted langgraph-checkpoint==4.1.1
  store: langgraph-sqlite
  serializer: encrypted
  workload: counter
  api: sync
  records: 5
  packages: {langgraph-checkpoint: 4.1.1}
  lock: subjects/langgraph-sqlite-encrypted-langgraph-checkpoint-4.1.1-d8f74e/requirements.lock
- name: langgraph-sqlite encrypted langgraph-checkpoint==4.2.0
  store: langgraph-sqlite
  serializer: encrypted
  workload: counter
  api: sync
  records: 5
  packages: {langgraph-checkpoint: 4.2.0}
  lock: subjects/langgraph-sqlite-encrypted-langgraph-checkpoint-4.2.0-a9b56e/requirements.lock
- name: langgraph-sqlite encrypted langgraph-checkpoint==4.3.0
  store: langgraph-sqlite
  serializer: encrypted
  workload: counter
  api: sync
  records: 5
  packages: {langgraph-checkpoint: 4.3.0}
  lock: subjects/langgraph-sqlite-encrypted-langgraph-checkpoint-4.3.0-f496a5/requirements.lock
- name: langgraph-sqlite encrypted langgraph-checkpoint==4.3.1
  store: langgraph-sqlite
  serializer: encrypted
  workload: counter
  api: sync
  records: 5
  packages: {langgraph-checkpoint: 4.3.1}
  lock: subjects/langgraph-sqlite-encrypted-langgraph-checkpoint-4.3.1-ff24fb/requirements.lock
- name: langgraph-sqlite encrypted langgraph-checkpoint==4.3.2
  store: langgraph-sqlite
  serializer: encrypted
  workload: counter
  api: sync
  records: 5
  packages: {langgraph-checkpoint: 4.3.2}
  lock: subjects/langgraph-sqlite-encrypted-langgraph-checkpoint-4.3.2-e643ee/requirements.lock
- name: langgraph-sqlite encrypted langgraph-checkpoint==4.4.0
  store: langgraph-sqlite
  serializer: encrypted
  workload: counter
  api: sync
  records: 5
  packages: {langgraph-checkpoint: 4.4.0}
  lock: subjects/langgraph-sqlite-encrypted-langgraph-checkpoint-4.4.0-8071e9/requirements.lock
- name: langgraph-sqlite encrypted langgraph-checkpoint==4.4.1
  store: langgraph-sqlite
  serializer: encrypted
  workload: counter
  api: sync
  records: 5
  packages: {langgraph-checkpoint: 4.4.1}
  lock: subjects/langgraph-sqlite-encrypted-langgraph-checkpoint-4.4.1-430d56/requirements.lock
- name: langgraph-sqlite encrypted langgraph-checkpoint==4.4.2
  store: langgraph-sqlite
  serializer: encrypted
  workload: counter
  api: sync
  records: 5
  packages: {langgraph-checkpoint: 4.4.2}
  lock: subjects/langgraph-sqlite-encrypted-langgraph-checkpoint-4.4.2-89b5e4/requirements.lock
- name: memory-blackbox memory-blackbox==0.1.0
  store: memory-blackbox
  ledger: outside
  anchor: unanchored
  packages: {memory-blackbox: 0.1.0}
  lock: subjects/memory-blackbox-memory-blackbox-0.1.0-6e9144/requirements.lock
- name: memory-blackbox memory-blackbox==0.1.1
  store: memory-blackbox
  ledger: outside
  anchor: unanchored
  packages: {memory-blackbox: 0.1.1}
  lock: subjects/memory-blackbox-memory-blackbox-0.1.1-220843/requirements.lock
