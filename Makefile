PYTHON ?= python3
BIN := .venv/bin
SUPPORTED := -c 'import sys; sys.exit(sys.version_info < (3, 11))'

# The environment is made again if it is unusable, or if PYTHON= names another version.
WANTED := $(if $(filter file,$(origin PYTHON)),$(BIN)/python,$(PYTHON))
ifneq ($(shell $(BIN)/python $(SUPPORTED) 2>/dev/null && test -e $(BIN)/pip && $(BIN)/python -V),$(shell $(WANTED) -V 2>&1 || true))
.PHONY: .venv/pyvenv.cfg
endif

.PHONY: run explore test lint bench portability

run: .venv/.base
	$(BIN)/python -m sweep --func bukin --eta0 1:10

explore: .venv/.explore
	$(BIN)/python -m sweep explore --func himmelblau --opt sgdm,adam,dmadam

test: .venv/.test
	$(BIN)/python -m pytest -n auto --dist loadfile

lint: .venv/.lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

bench: .venv/.bench
	$(BIN)/python -m benchmarks $(ONLY)

# ONLY=windows, arm or lowest runs one part. The script's header lists its settings.
portability: .venv/.base
	.ci/portability $(ONLY)

.venv/pyvenv.cfg:
	@$(PYTHON) $(SUPPORTED) || { echo "basinsweep needs Python 3.11 or newer, which $(PYTHON) is not. Name one, as in: make run PYTHON=python3.12" >&2; exit 1; }
	$(PYTHON) -m venv --clear .venv

.venv/.base: pyproject.toml .venv/pyvenv.cfg
	$(BIN)/python -m pip install --quiet -e .
	@touch $@

.venv/.%: pyproject.toml .venv/pyvenv.cfg
	$(BIN)/python -m pip install --quiet -e ".[$*]"
	@touch $@
