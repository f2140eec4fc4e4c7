PYTHON ?= python3
CORES ?= all
BIN := .venv/bin
READY := .venv/installed
UV := .bootstrap/bin/uv

.PHONY: study quick install verify publish test bounds lint bench compare accuracy

study: $(READY)
	$(BIN)/snakemake --cores $(CORES)

quick: $(READY)
	$(BIN)/snakemake --cores $(CORES) --configfile config/quick.yaml

install: $(READY)

# Compare the run in results/ with the published summary.
verify: $(READY)
	$(BIN)/python scripts/published.py verify

# Renew the published summary, and the README's findings and figures.
publish: study
	$(BIN)/python scripts/published.py renew

# `make test COVERAGE=1` also lists the lines that no test runs. Each core has a test process, so
# the idle threads of OpenMP and BLAS must not spin.
test: export OMP_WAIT_POLICY = passive
test: export OPENBLAS_THREAD_TIMEOUT = 4
test: $(READY)
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadgroup $(if $(COVERAGE),--cov)

# Install the wheel at the lowest declared versions and at the newest, and run the quick study.
bounds: $(READY)
	ENTROSPACE_TEST_BOUNDS=1 $(BIN)/pytest tests/workflow/test_wheel.py -k bounds

lint: $(READY)
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/snakefmt --check Snakefile workflow
	$(BIN)/lint-imports --no-cache
	$(BIN)/mypy

# The main ratios of docs/performance.md, or ROWS="all" or a list of rows. DATA is a directory of
# real tables. BASELINE is the entrospace command of another version, for the workflow's rows.
bench: $(READY)
	DATA="$(DATA)" $(BIN)/python benchmarks/speed.py $(ROWS)

# Ours beside published methods, also on the tables in DATA. It needs micromamba, mamba or conda.
compare: $(READY)
	$(BIN)/python scripts/compare.py results/compare.yaml "$(DATA)"
	$(BIN)/snakemake --cores $(CORES) --configfile results/compare.yaml

# The built-in methods on the real tables of docs/accuracy.md, and on the collections in DATA.
accuracy: $(READY)
	$(BIN)/snakemake --cores $(CORES) --configfile config/accuracy.yaml
	$(if $(DATA),DATA="$(DATA)" $(BIN)/snakemake --cores $(CORES) --configfile config/accuracy/collections.yaml)

# Any Python 3 can install uv, which finds or fetches the interpreter of .python-version.
$(UV):
	$(PYTHON) -m venv --clear .bootstrap
	.bootstrap/bin/python -m pip install --quiet uv

# uv rebuilds a .venv of another Python version.
$(READY): pyproject.toml uv.lock .python-version | $(UV)
	$(UV) sync --quiet --locked --all-extras --inexact
	$(BIN)/python -m compileall -q src
	touch $@
