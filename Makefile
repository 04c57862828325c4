PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
# Modules are compiled as they are first used, which is far quicker than compiling them all.
INSTALL := -m pip install --quiet --no-compile
unexport PYTHONDONTWRITEBYTECODE

BENCHMARKS ?= quality updates newcomers embedding hardware scale store edges replay reading backtest \
	features roles words recommendations clustering clustering_growth clustering_scale \
	startup service sync spark_cluster paper
PEERS := $(patsubst benchmarks/peers/%.txt,$(VENV)/peers/%/.ready,$(wildcard benchmarks/peers/*.txt))

.PHONY: demo test signatures bench peers clean

demo: $(VENV)/.runtime
	$(BIN)/graphtide demo

test: $(VENV)/.test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/pytest -q -n 2 --dist loadfile

signatures: $(VENV)/.test
	$(BIN)/python tests/_core/rehearsal.py src/graphtide/_core/signatures.txt

bench:
	@test -d "$(DATA)" || { echo "Give DATA=FOLDER; docs/benchmarks.md says what it holds."; exit 2; }
	@$(MAKE) --no-print-directory $(VENV)/.bench peers
	for name in $(BENCHMARKS); do \
		WRITE_FIGURES=1 $(BIN)/python benchmarks/$$name.py "$(DATA)" || exit; \
	done

peers: $(PEERS)

clean:
	rm -rf $(VENV) build dist graphtide-demo

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.runtime: pyproject.toml | $(BIN)/python
	$(BIN)/python $(INSTALL) --editable .
	touch $@

$(VENV)/.test $(VENV)/.bench: $(VENV)/.%: pyproject.toml | $(BIN)/python
	$(BIN)/python $(INSTALL) --editable ".[$*]"
	touch $@ $(VENV)/.runtime

$(VENV)/peers/%/.ready: benchmarks/peers/%.txt | $(BIN)/python
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/python $(INSTALL) --requirement $<
	touch $@
