PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
BOUNDS_TESTS := tests/search tests/gmm/test_scoring.py tests/hmm/test_dense.py \
	tests/training/test_forward_backward.py tests/network/test_kernels.py \
	tests/network/test_mmi.py
MARKS := not torch and not browser

.PHONY: demo test test-bounds test-browser test-torch lint docs

demo: $(VENV)/core.installed
	$(BIN)/wfst-asr recognize --grammar pin:4 examples/pin.wav

# Each core takes whole files, so that a file's fixtures are made once.
test: $(VENV)/dev.installed
	OPENBLAS_NUM_THREADS=1 OMP_NUM_THREADS=1 WFST_ASR_CACHE="$(abspath $(VENV))/cache" \
		$(BIN)/python -m pytest --numprocesses auto --maxprocesses 8 --dist loadfile \
		-m "$(MARKS)" $(ARGS)

# An index out of bounds fails here, where the usual kernels would read or write past it in silence.
test-bounds:
	NUMBA_BOUNDSCHECK=1 $(MAKE) test ARGS="$(BOUNDS_TESTS)"

test-browser:
	$(MAKE) test MARKS=browser

test-torch: $(VENV)/torch.installed
	$(MAKE) test MARKS=torch

docs: $(VENV)/dev.installed
	$(BIN)/python docs/make_api.py

lint: $(VENV)/dev.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11))' \
		|| { echo "wfst-asr needs Python 3.11 or later; try: make PYTHON=python3.12"; exit 1; }
	$(PYTHON) -m venv $(VENV)

$(VENV)/core.installed: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable .
	@touch $@

$(VENV)/dev.installed: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable '.[dev]'
	@touch $@ $(VENV)/core.installed

# The oldest release that the extra `network` allows.
$(VENV)/torch.installed: $(VENV)/dev.installed
	$(BIN)/pip install --quiet torch==2.13.0
	$(BIN)/pip install --quiet --editable '.[ctc]'
	@touch $@
