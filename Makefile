PYTHON ?= python3
BIN := .venv/bin
FUZZ ?= --seconds 1200
SOURCES := pyproject.toml CMakeLists.txt $(wildcard native/*)

.PHONY: demo test lint benchmark fuzz other-builds wheel

.venv/installed: $(SOURCES)
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

# One stamp for each extra of pyproject.toml.
.venv/with-%: .venv/installed
	$(BIN)/python -m pip install --quiet --editable '.[$*]'
	touch $@

demo: .venv/installed
	$(BIN)/hitmiss classification examples/breast_cancer.csv --truth diagnosis --positive malignant --score logistic \
	  --baseline naive_bayes --by nucleus_size --report demo/breast_cancer.html
	$(BIN)/hitmiss detection examples/plates_truth.json examples/plates_predictions.json --protocol voc12 \
	  --threshold 0.5 --report demo/plates.html
	@echo "The reports are demo/breast_cancer.html and demo/plates.html."

test: .venv/with-test
	$(BIN)/python -m pytest --quiet -rs

lint: .venv/with-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	npx --yes @biomejs/biome@2.6.11 check --error-on-warnings

benchmark: .venv/with-benchmark
	$(BIN)/python benchmarks/run.py

fuzz: .venv/installed
	$(BIN)/python fuzz/run.py $(FUZZ)

other-builds: .venv/installed
	fuzz/other_builds.sh

# Builds the source distribution and a wheel from that, and tries the wheel in a clean environment elsewhere.
wheel: .venv/installed
	$(BIN)/python -m pip install --quiet build
	rm -rf dist
	$(BIN)/python -m build
	clean=$$(mktemp -d) && trap 'rm -rf "$$clean"' EXIT && $(BIN)/python -m venv "$$clean" && \
	  "$$clean/bin/python" -m pip install --quiet dist/*.whl && "$$clean/bin/python" tests/installed.py
