# Wrappers around uv. If uv is not on the PATH, it is installed into .tools first.
UV := $(or $(shell command -v uv),.tools/bin/uv)
RUN := $(UV) run --frozen

.PHONY: run test lint benchmark

run: | $(UV)
	$(RUN) --no-dev daglens serve $(ARGS)

test: | $(UV)
	$(RUN) pytest $(ARGS)

lint: | $(UV)
	$(RUN) ruff check .
	$(RUN) ruff format --check .
	$(RUN) mypy
	$(RUN) lint-imports

benchmark: | $(UV)
	$(RUN) python -m benchmarks $(ARGS)

.tools/bin/uv:
	python3 .ci/install_uv.py .tools
