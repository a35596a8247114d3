PYTHON ?= python3
PARAMS ?= params/default.yaml
OUT ?= outputs/latest
BIN := .venv/bin
READY := .venv/.ready
PYTEST := $(BIN)/pytest -n auto --dist loadscope

.PHONY: run test test-all lint lab servers recheck bench lock

run: $(READY)
	$(BIN)/amibench sweep "$(PARAMS)" --out "$(OUT)"

test: $(READY)
	$(PYTEST) -m "not stores and not browser"

# Together with `test`, so that CI can run both and no test twice.
test-all: test
	$(PYTEST) -m "stores or browser"

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

lab: $(READY)
	PATH="$(CURDIR)/$(BIN):$$PATH" $(BIN)/jupyter lab notebooks/00-start.ipynb

servers: $(READY)
	$(BIN)/python -m amibench.servers.install .servers

lock: $(READY)
	$(BIN)/uv pip compile -q pyproject.toml --extra dev --universal --python-version 3.11 \
		--no-header --no-annotate -o requirements.lock
	$(BIN)/python -m amibench.environments.pin

$(READY): requirements.lock pyproject.toml
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	test -x $(BIN)/uv || $(BIN)/python -m pip install -q "$$(grep '^uv==' requirements.lock)"
	$(BIN)/uv pip install -q --python $(BIN)/python --compile-bytecode -r requirements.lock -e .
	$(BIN)/python -m compileall -q lib
	touch $@
