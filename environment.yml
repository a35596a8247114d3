# The workbench and its database servers, for conda users. From this folder:
#   conda env create -f environment.yml && conda activate amibench
# conda-forge's Redis lacks the JSON and Search modules: docs/servers.md says how to get them.
name: amibench
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.12
  - pip
  - make
  - jupyterlab
  - papermill
  - pandas
  - matplotlib
  - nbval
  # To try out a saver in a cell. Measuring uses each subject's own environment.
  - langgraph
  - pycryptodome
  - postgresql=18.6
  - pgvector=0.8.1
  - redis-server=8.8.0
  - mongodb=8.3.7
  - pip:
      - langgraph-checkpoint-sqlite
      - -e .
