PYTHON ?= python3
BIN := .venv/bin
ARGS ?=
CHECK_PYTHON := import sys; (3, 11) <= sys.version_info < (3, 14) or sys.exit( \
  "mutatis needs Python 3.11 to 3.13, and this is %d.%d. Name another: make run PYTHON=python3.12" \
  % sys.version_info[:2])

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
	@$(PYTHON) -c '$(CHECK_PYTHON)'
	@$(BIN)/python -c '$(CHECK_PYTHON)' 2>/dev/null || $(PYTHON) -m venv --clear .venv
	@$(BIN)/python -m pip --version >/dev/null 2>&1 || $(PYTHON) -m venv --clear .venv
	$(BIN)/python -m pip install -r requirements.txt
	touch $@

.venv/.installed-dev: .venv/.installed
	$(BIN)/python -m pip install -e ".[dev,joblib,slurm]"
	touch $@
