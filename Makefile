PYTHON ?= python3
PARAMS ?= params/default.yaml
OUT ?= outputs/latest
REFERENCE ?= outputs/reference/latest
BIN := .venv/bin
READY := .venv/.ready
LAB_SETTINGS := .venv/share/jupyter/lab/settings
PYTEST := $(BIN)/pytest -n auto --dist loadscope

.PHONY: run test test-all lint lab servers recheck bench reference pages baseline light notebooks lock

# The variable makes the commands in the report name this program, which is not on PATH.
run: $(READY)
	AMIBENCH_FROM_MAKE=1 $(BIN)/amibench sweep "$(PARAMS)" --out "$(OUT)"

test: $(READY)
	$(PYTEST) -m "not (slow or stores or browser)"

# Together with `test`, so that CI can run both and no test twice.
test-all: test
	$(PYTEST) -m "slow or stores or browser"

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

# Served from this folder, so that links reach the manual. In a container the only user is often root.
lab: $(READY)
	mkdir -p $(LAB_SETTINGS)
	echo '{"@jupyterlab/docmanager-extension:plugin": {"defaultViewers": {"markdown": "Markdown Preview"}}}' \
		> $(LAB_SETTINGS)/overrides.json
	PATH="$(CURDIR)/$(BIN):$$PATH" $(BIN)/jupyter lab --LabApp.default_url=/lab/tree/notebooks/00-start.ipynb \
		$$([ "$$(id -u)" != 0 ] || echo --allow-root)

servers: $(READY)
	$(BIN)/python -m amibench.servers.install .servers

# make turns any failing recipe into status 2. Only under --question does it pass on a 1, from a line marked +.
ifeq ($(MAKECMDGOALS)$(findstring n,$(firstword -$(MAKEFLAGS))),recheck)
MAKEFLAGS += --question
recheck: ALWAYS := +
endif
recheck: OUT = outputs/recheck
recheck:
	$(ALWAYS)@MAKEFLAGS= $(MAKE) -s --no-print-directory $(READY) PYTHON="$(PYTHON)"
	$(ALWAYS)$(BIN)/amibench recheck "$(REFERENCE)" --out "$(OUT)"

bench: $(READY)
	$(BIN)/python benchmarks/bench.py $(SECTIONS)

# Needs the servers, and an idle machine for the cost. Measures all that is committed under outputs/reference again.
reference: $(READY)
	$(BIN)/amibench sweep params/draft.yaml --out outputs/reference
	for name in calibration langgraph versions; do \
		$(BIN)/amibench sweep params/$$name.yaml --out outputs/whole/$$name || exit; done
	$(BIN)/amibench coverage params/coverage.yaml --out outputs/whole/coverage
	$(BIN)/amibench search params/search.yaml --out outputs/whole/search
	$(BIN)/amibench cost params/cost.yaml --out outputs/whole/cost
	$(MAKE) light baseline pages notebooks
	$(BIN)/python scripts/readme.py

# The main page shows the search and the cost that lie beside it, and links to the page of releases.
pages: $(READY)
	$(BIN)/amibench report outputs/reference/versions --lean
	cd outputs/reference/versions && rm *.csv *.png *.svg *.pdf *.tex summary.md
	$(BIN)/amibench report outputs/reference --lean
	rm outputs/reference/matrix.svg outputs/reference/variants.png

# Accepts today's latest releases as what `make recheck` compares with. Status 1 says only that they differ.
baseline: $(READY)
	$(BIN)/amibench recheck outputs/reference --out outputs/whole/latest || [ $$? = 1 ]
	$(MAKE) light RUNS=latest

# Of each run in outputs/whole, only what cannot be rebuilt is committed: results, locks and manifest.
# Their results lose the raw rows, which are most of their size. The main run and `langgraph` keep those, since
# notebooks show them. The main run loses its executed notebooks. Every reader takes compressed results.
light: RUNS = $(notdir $(wildcard outputs/whole/*))
light:
	set -e; for run in $(RUNS); do \
		from=outputs/whole/$$run; to=outputs/reference/$$run; rm -rf $$to; mkdir $$to; \
		(cd $$from; find . -name run.json -o -name repeat.yaml -o -name requirements.lock -o -name '*.whl'; ls *.jsonl) \
			| tar cf - -C $$from -T - | tar xf - -C $$to; \
		if [ -f $$to/results.jsonl ] && [ $$run != langgraph ]; then \
			$(BIN)/python scripts/drop_raw_rows.py $$to/results.jsonl; fi; \
		gzip -9n $$to/*.jsonl; done
	rm -f outputs/reference/subjects/*/subject.ipynb
	if [ -f outputs/reference/results.jsonl ]; then gzip -9nf outputs/reference/results.jsonl; fi

notebooks: $(READY)
	$(BIN)/python -m amibench.sweep.notebook notebooks/*.ipynb

lock: $(READY)
	$(BIN)/uv pip compile -q pyproject.toml --extra dev --extra lab --universal --python-version 3.11 \
		--no-header --no-annotate -o requirements.lock
	$(BIN)/python -m amibench.runtime.environments.pin

$(READY): requirements.lock pyproject.toml
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	test -x $(BIN)/uv || $(BIN)/python -m pip install -q "$$(grep '^uv==' requirements.lock)"
	$(BIN)/uv pip install -q --python $(BIN)/python --compile-bytecode -r requirements.lock -e .
	$(BIN)/python -m compileall -q lib
	touch $@
