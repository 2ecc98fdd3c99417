PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
NEWEST ?= python3.15
DEVICE ?= cuda
PYTEST := -m pytest --numprocesses 2
UV := .venv-uv/bin/uv
PEERS := .venv-peers
RUN := runs/demo-$(shell date +%Y%m%d-%H%M%S)
CLASSICS := random dellacherie bcts dt10

.PHONY: setup demo test test-slow test-web test-spawn test-lowest test-newest gpu-check lint docs stress bench bench-outside examples

setup: $(VENV)/.ready

$(VENV)/.ready: pyproject.toml constraints.txt
	$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "gridplay needs Python 3.11+")'
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@

demo: setup
	$(BIN)/gridplay train tetris --out $(RUN)
	$(BIN)/gridplay eval tetris $(RUN) $(CLASSICS) --episodes 200 --env height=10
	$(BIN)/python examples/stack_heights.py $(RUN) $(CLASSICS)
	@echo "The learning curve is $(RUN)/curve.png, and the agent plays in $(RUN)/play.gif"

test: setup
	$(BIN)/python $(PYTEST)

# A Ray cluster, killed commands, long matches, and the examples that train.
test-slow: setup
	$(BIN)/python $(PYTEST) -m slow

# In the Chromium that is on the PATH, or that CHROMIUM names. It leaves screenshots in runs/screenshots.
test-web: docs
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable '.[browser]'
	$(BIN)/python -m pytest tests/browser

# With workers started as on macOS and Windows.
test-spawn: setup
	$(BIN)/python $(PYTEST) --spawn

$(UV):
	$(PYTHON) -m venv .venv-uv
	.venv-uv/bin/python -m pip install --quiet uv

# The exports need a newer torch and NumPy than the rest, so they have a second round.
test-lowest: $(UV)
	$(UV) venv --clear --python $(PYTHON) .venv-lowest
	$(call install_lowest,--extra gui --extra ray --extra web)
	.venv-lowest/bin/python $(PYTEST) -m ''
	$(call install_lowest,--extra onnx --extra minari,onnxruntime)
	.venv-lowest/bin/python $(PYTEST) tests/evaluation/test_export.py

install_lowest = $(UV) pip compile --quiet --python .venv-lowest --resolution lowest-direct $(1) \
	pyproject.toml >.venv-lowest/lowest.txt && $(UV) pip install --quiet --python .venv-lowest \
	--requirement .venv-lowest/lowest.txt --editable '.[test]' $(2)

# With the newest release of everything. Ray, onnxruntime and h5py have no wheels for it yet.
test-newest: $(UV)
	$(UV) venv --clear --python $(NEWEST) .venv-newest
	$(UV) pip install --quiet --python .venv-newest --editable '.[gui,test,web]'
	.venv-newest/bin/python $(PYTEST) -m ''

# It installs nothing, so it needs no network: without .venv, PYTHON must have gridplay and pytest.
gpu-check:
	$(or $(wildcard $(BIN)/python),$(PYTHON)) benchmarks/gpu_check.py --device $(DEVICE)

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	.ci/typecheck $(abspath $(BIN))/python

docs: setup
	$(BIN)/mkdocs build

stress: setup
	cd tests && $(abspath $(BIN))/python -m stress

$(PEERS)/.ready: benchmarks/peers/requirements.txt
	$(PYTHON) -m venv $(PEERS)
	$(PEERS)/bin/python -m pip install --quiet --requirement $<
	touch $@

.venv-rejax/.ready: benchmarks/peers/rejax.txt
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/python -m pip install --quiet --requirement $<
	$(@D)/bin/python -m pip install --quiet --no-deps rejax==0.1.3 gymnax==0.0.9
	touch $@

bench: setup $(PEERS)/.ready .venv-rejax/.ready
	$(BIN)/python benchmarks/speed.py --peers $(PEERS)/bin/python --rejax .venv-rejax/bin/python

.venv-outside/.ready: benchmarks/outside/requirements.txt pyproject.toml
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/python -m pip install --quiet --constraint constraints.txt --requirement $< --editable .
	touch $@

bench-outside: .venv-outside/.ready
	.venv-outside/bin/python benchmarks/outside_envs.py

.venv-%/.ready: examples/requirements/%.txt pyproject.toml
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/python -m pip install --quiet --requirement $< --editable .
	touch $@

# The outside tools and trainers that `make test` leaves out.
examples: .venv-tools/.ready .venv-tianshou/.ready .venv-torchrl/.ready .venv-rllib/.ready
	.venv-tools/bin/python -m pytest tests/api/test_tools.py
	.venv-tianshou/bin/python examples/tianshou_dqn.py
	.venv-torchrl/bin/python examples/torchrl_ppo.py
	.ci/loopback .venv-rllib/bin/python examples/rllib_ppo.py
