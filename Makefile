BIN := .venv/bin
PYTHON_VERSION := $(shell cat .python-version)
VENV_VERSION := $(shell $(BIN)/python -c "import sysconfig; print(sysconfig.get_python_version())" 2>/dev/null)

.PHONY: install venv demo test lint bench pins

install: .venv/installed

ifneq ($(VENV_VERSION),$(PYTHON_VERSION))
.venv/installed: venv
endif

venv:
	scripts/create_venv.sh

# Bytecode is compiled now, since without it every start takes twice as long.
.venv/installed: pyproject.toml requirements.txt
	test -x $(BIN)/pip || $(BIN)/python -m ensurepip --default-pip
	test -x $(BIN)/uv || $(BIN)/pip install --quiet --disable-pip-version-check --constraint requirements.txt uv
	$(BIN)/uv pip install --quiet --python .venv --compile-bytecode --constraints requirements.txt --editable '.[dev]'
	$(BIN)/python -m compileall -q ehr_assets
	touch $@

# Where the default home has an extract of yours, the demo takes a home of its own.
DEMO_HOME = $(shell $(BIN)/python -c "from ehr_assets.store.home import Home; \
	home = Home.open(); print(home.path / 'demo' if home.extract(home.settings()) else home.path)")

demo: install
	$(BIN)/ehr-assets run pediatric_t2d heart_failure hba1c simulation --home "$(DEMO_HOME)"

test: install
	$(BIN)/pytest --quiet --numprocesses 2 --dist loadfile --no-loadscope-reorder

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: install
	$(BIN)/python -m benchmarks.table

pins: install
	$(BIN)/uv pip compile --quiet pyproject.toml --extra dev --universal --upgrade --python-version $(PYTHON_VERSION) --no-header --no-annotate --output-file requirements.txt
