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
  - postgresql=18.6
  - pgvector=0.8.1
  - redis-server=8.8.0
  - mongodb=8.3.7
  - pip:
      # To try out a saver in a cell, as requirements.lock has them. Measuring uses each subject's own environment.
      - langgraph==1.3.6
      - langgraph-checkpoint==4.4.2
      - langgraph-checkpoint-sqlite==3.1.2
      - pycryptodome
      - -e .
