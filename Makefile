PYTHON ?= python$(shell cat .python-version)
PORT ?= 8000
BIN := .venv/bin

.PHONY: install demo test lint reference

install: .venv/.installed

demo: install
	$(BIN)/claimgraph demo --port $(PORT)

test: .venv/.installed-dev
	$(BIN)/pytest -n auto --maxprocesses 4 --dist loadfile

lint: .venv/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports
	$(BIN)/mypy

reference: install
	$(BIN)/python docs/write_reference.py

.venv/.installed: .python-version pyproject.toml requirements.txt
	@command -v $(PYTHON) >/dev/null || { echo "claimgraph needs $(PYTHON): install it, set PYTHON, or see docs/install.md"; exit 1; }
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet -r requirements.txt -e .
	touch $@

.venv/.installed-dev: .venv/.installed requirements-dev.txt
	$(BIN)/pip install --quiet -r requirements-dev.txt
	touch $@
