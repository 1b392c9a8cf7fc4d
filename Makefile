BIN := .venv/bin
CONDA := $(firstword $(foreach tool,micromamba mamba conda,$(shell command -v $(tool))))
WHEEL := build/unpacked
NODE_BIN := node_modules/.bin

.PHONY: demo test test-long lint env node constraints

demo: env
	$(BIN)/surveytopics demo --out results

test: env
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadfile -m "not long"

test-long: env
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadfile -m long

# mypy and import-linter cannot follow the editable install's mapping of folders, so they read the built wheel.
# The page's types of requests and replies are made afresh from the server's, so the two cannot differ.
lint: node_modules/.ready env
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	rm -rf build
	$(BIN)/python -m build --wheel --no-isolation --outdir build/wheel . > /dev/null
	$(BIN)/python -m zipfile --extract build/wheel/*.whl $(WHEEL)
	cd $(WHEEL) && ../../$(BIN)/mypy --config-file ../../pyproject.toml --cache-dir ../../.mypy_cache -p surveytopics
	cd $(WHEEL) && ../../$(BIN)/lint-imports --no-cache --no-logo ../../pyproject.toml
	$(NODE_BIN)/biome check --error-on-warnings
	$(BIN)/python tests/review/openapi.py > build/openapi.json
	$(NODE_BIN)/openapi-typescript build/openapi.json --output build/server.d.ts \
		--root-types --root-types-no-schema-prefix --default-non-nullable=false
	$(NODE_BIN)/tsc

node:
	@command -v node > /dev/null && command -v npm > /dev/null || \
		{ echo "make lint needs Node.js 18 or later, with npm. Install them; make demo and make test need neither." >&2; exit 1; }

node_modules/.ready: package.json package-lock.json | node
	npm ci --ignore-scripts --no-audit --no-fund
	touch $@

env: .venv/.ready

.venv/.ready: environment.yml pyproject.toml constraints.txt
ifneq ($(wildcard $(BIN)/pip),)
	$(BIN)/pip install --quiet --constraint constraints.txt --editable ".[dev,lab,cluster]"
else ifneq ($(CONDA),)
	$(CONDA) env create --yes --prefix "$(CURDIR)/.venv" --file environment.yml
else
	command -v uv > /dev/null || { python3 -m venv build/uv && build/uv/bin/pip install --quiet uv; }
	PATH="$$PATH:build/uv/bin" uv venv --seed --allow-existing --python 3.12 .venv
	PATH="$$PATH:build/uv/bin" uv pip install --compile-bytecode --python .venv --constraint constraints.txt --editable ".[dev,lab,cluster]"
endif
	touch $@

# Pins the versions that are installed now.
constraints:
	$(BIN)/pip list --format freeze --exclude-editable --exclude pip > constraints.txt
