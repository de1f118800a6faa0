# Needs Python 3.11 or later. uv is installed into .uv/ and builds .venv/ from the lock file.
PYTHON ?= python3
UV := .uv/bin/uv
INTERPRETER := "$$($(PYTHON) -c 'import sys; print(sys.executable)')"
RUN := $(UV) run --frozen --python $(INTERPRETER)
NUMPY_TYPES := .cache/numpy-types
ONE_THREAD := OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1

.PHONY: demo test lint pytest oldest docs package bench coverage lock

demo: $(UV)
	$(RUN) --no-default-groups outsample select --example breast_cancer

test: lint pytest

lint: $(UV) $(NUMPY_TYPES)
	$(RUN) ruff check .
	$(RUN) ruff format --check .
	PYTHONPATH=$(NUMPY_TYPES) $(RUN) mypy
	$(RUN) lint-imports

pytest: $(UV)
	$(ONE_THREAD) $(RUN) pytest -q -n auto $(TESTS)

oldest: $(UV)
	$(ONE_THREAD) UV=$(abspath $(UV)) PYTHON=$(INTERPRETER) bash .ci/check-oldest

docs: $(UV)
	$(RUN) --group docs zensical build --strict

package: $(UV)
	UV=$(abspath $(UV)) bash .ci/check-package

bench: $(UV)
	$(RUN) --group bench python benchmarks/speed.py

coverage: $(UV)
	$(RUN) --group bench python benchmarks/coverage/study.py

lock: $(UV)
	$(UV) lock

# NumPy's annotations change with its releases, so mypy reads those of one release, whatever the Python.
$(NUMPY_TYPES): | $(UV)
	$(UV) pip install --quiet --python $(INTERPRETER) --python-version 3.11 --target $@ 'numpy==2.4.6'

$(UV):
	$(PYTHON) -m venv .uv
	.uv/bin/python -m pip install --quiet 'uv>=0.14,<0.15'
