PYTHON ?= python3
BIN := .venv/bin
ARGS ?=

.PHONY: run test lint demo

run: .venv/.installed
	$(BIN)/python train.py probe=logreg data=augmented $(ARGS)

test: .venv/.installed-dev
	$(BIN)/python -m pytest -n 2 --dist loadfile $(ARGS)

lint: .venv/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

demo: .venv/.installed
	$(BIN)/python train.py experiment=demo output_dir=outputs/demo/probes
	$(BIN)/python evaluate.py experiment=demo_heads output_dir=outputs/demo/heads
	$(BIN)/mutatis report outputs/demo --out report.html

.venv/.installed: pyproject.toml requirements.txt
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install -r requirements.txt
	touch $@

.venv/.installed-dev: .venv/.installed
	$(BIN)/python -m pip install -e ".[dev,joblib,slurm]"
	touch $@
