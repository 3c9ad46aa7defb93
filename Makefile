# Each target creates $(VENV) if needed. That requires GCC or Clang, and Python 3.11, 3.12 or 3.13.
# PYTHON selects the interpreter. By default, it is the first supported one on the PATH.
VENV ?= .venv

BIN := $(VENV)/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check
CYTHON_SOURCES := $(shell find worel -name '*.pyx' -o -name '*.pxd' -o -name '*.pxi')

.PHONY: demo test lint docs clean
.NOTPARALLEL:
.PRECIOUS: $(VENV)/with-%

# make demo, or make demo CORPUS=path. The shell reads CORPUS from the environment, so it may contain spaces or quotes.
demo: $(VENV)/built
	@$(BIN)/python examples/demo.py $${CORPUS:+"$$CORPUS"}

test: $(VENV)/with-test
	$(BIN)/python -m pytest

lint: $(VENV)/with-lint
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy

docs: $(VENV)/with-docs
	$(BIN)/mkdocs build --strict

clean:
	rm -rf build dist site *.egg-info $(VENV)/built
	find worel -name '*.so' -delete

# Installing compiles everything. If only Cython sources changed, the objects in build/ are reused.
# An environment whose interpreter is unsupported is set up again with a supported one.
$(VENV)/built: pyproject.toml setup.py $(CYTHON_SOURCES)
	@test -x $(BIN)/pip && sh .ci/find-python $(BIN)/python >/dev/null 2>&1 || { \
		python=$$(sh .ci/find-python $${PYTHON:+"$$PYTHON"}) && \
		rm -f $(BIN)/python $(BIN)/python3 && "$$python" -m venv $(VENV); }
	@echo "Building worel in $(VENV). The first build takes a few minutes."
	@$(if $(filter pyproject.toml setup.py,$?),$(INSTALL) --editable .,\
		$(INSTALL) --upgrade setuptools Cython && $(BIN)/python setup.py --quiet build_ext --inplace)
	@touch $@

# worel is already installed, so this only adds an extra's packages.
$(VENV)/with-%: $(VENV)/built
	$(INSTALL) 'worel[$*]'
	@touch $@
