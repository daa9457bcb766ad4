PYTHON ?= python3
BIN = .venv/bin

.PHONY: demo test lint format check

demo: .venv/installed$(if $(WEB),-web)
	$(BIN)/mailfilter demo $(if $(WEB),--web)

test: .venv/installed-dev
	$(BIN)/pytest -n 2 --dist loadscope -q

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

format: .venv/installed-dev
	$(BIN)/ruff format .

check: format lint test

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/installed-web: .venv/installed
	$(BIN)/pip install --quiet --editable '.[web]'
	touch $@

.venv/installed-dev: .venv/installed
	$(BIN)/pip install --quiet --editable '.[dev]'
	touch $@
