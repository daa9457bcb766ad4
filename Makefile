PYTHON ?= python3
BIN = .venv/bin
LOWEST = build/lowest

.PHONY: demo test test-lowest lint format check

demo: .venv/installed$(if $(WEB),-web)
	$(BIN)/mailfilter demo $(if $(WEB),--web)

test: .venv/installed-dev
	$(BIN)/pytest -n 2 --dist loadscope -q

# The test tools have no lower bounds, so they come first, and then the product's libraries are lowered.
test-lowest: .venv/installed
	$(BIN)/pip install --quiet uv
	$(BIN)/python -m venv --clear $(LOWEST)
	$(BIN)/uv pip install --quiet --python $(LOWEST) --editable '.[dev]'
	$(BIN)/uv pip install --quiet --python $(LOWEST) --upgrade --resolution lowest-direct --editable '.[postgresql,report,web]'
	$(LOWEST)/bin/pytest -q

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
