PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/pip install --quiet --disable-pip-version-check

.PHONY: install demo test lint bench
install: .venv/.installed

.venv/.installed: pyproject.toml
	test -d .venv || $(PYTHON) -m venv .venv
	$(PIP) --editable '.[learn,cad,live,studio,dev]'
	touch $@

.venv/.peers: .venv/.installed
	$(PIP) --editable '.[peers]'
	touch $@

demo: install
	$(BIN)/indoortwin run demo --out build/demo

test: install
	$(BIN)/pytest --numprocesses 2 --dist loadfile

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

bench: .venv/.peers
	$(BIN)/python -m benchmarks $(CASES)
