PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint benchmark

demo: .venv/base
	$(BIN)/inspect run recipes/disc/recipe.yaml --out out/demo
	@echo "An overlay picture of each part is in out/demo."

test: .venv/dev
	$(BIN)/pytest

lint: .venv/dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

benchmark: .venv/dev
	$(BIN)/python benchmarks/classical.py
	$(BIN)/python benchmarks/segmenter.py
	$(BIN)/python benchmarks/startup.py

# Entry points and examples are copied at installation, so a change to either installs again.
INSTALLED := pyproject.toml $(shell find recipes -type f ! -name '* *')

.venv/base: $(INSTALLED) | $(BIN)/pip
	$(BIN)/pip install --quiet --editable .
	@touch $@

.venv/dev: $(INSTALLED) | $(BIN)/pip
	$(BIN)/pip install --quiet --editable '.[dev]'
	@touch $@ .venv/base

$(BIN)/pip:
	$(PYTHON) -m venv .venv
