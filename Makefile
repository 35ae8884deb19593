PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test proof lint benchmark gpu docs

demo: .venv/base
	$(BIN)/inspect plc sim recipes/disc --count 24 --out out/demo
	@echo "An overlay picture of each part is in out/demo."

test: .venv/dev
	$(BIN)/pytest

proof: .venv/dev
	PASSLINE_PROOF=full $(BIN)/pytest -s tests/core/test_simulated_handshake.py tests/tools/test_plc.py -k 'fault or confirmation'

lint: .venv/dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: .venv/base
	$(BIN)/inspect steps --markdown > docs/step-reference.md

benchmark: .venv/dev
	$(BIN)/python benchmarks/classical.py
	$(BIN)/python benchmarks/segmenter.py
	$(BIN)/python benchmarks/startup.py
	$(BIN)/python benchmarks/link.py
	$(BIN)/python benchmarks/networks.py
	$(BIN)/python benchmarks/scraping.py
	$(BIN)/python benchmarks/chrome.py
	$(BIN)/python benchmarks/replay.py
	$(BIN)/python benchmarks/detectability.py
	$(BIN)/pip install --quiet pydensecrf2 scikit-image
	$(BIN)/python benchmarks/crf.py
	$(BIN)/python benchmarks/scaling.py
	$(BIN)/pip install --quiet pillow-heif
	$(BIN)/python benchmarks/recording.py
	$(BIN)/python benchmarks/gears.py
	$(BIN)/python benchmarks/sparks.py
	$(BIN)/python benchmarks/gauging.py
	$(BIN)/pip install --quiet anomalib
	$(BIN)/python benchmarks/teaching.py

gpu: .venv/dev
	$(BIN)/pip install --quiet --editable '.[cuda]' pydensecrf2 scikit-image
	PASSLINE_GPU=1 $(BIN)/pytest tests/gpu tests/plugins/test_crf.py
	$(BIN)/python benchmarks/gpu.py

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
