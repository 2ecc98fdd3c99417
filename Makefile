PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
PEERS := .venv-peers
RUN := runs/demo-$(shell date +%Y%m%d-%H%M%S)
CLASSICS := random dellacherie bcts dt10

.PHONY: setup demo test lint stress bench examples

setup: $(VENV)/.ready

$(VENV)/.ready: pyproject.toml constraints.txt
	$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "gridplay needs Python 3.11+")'
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@

demo: setup
	$(BIN)/gridplay train tetris --out $(RUN)
	$(BIN)/gridplay eval tetris $(RUN) $(CLASSICS) --episodes 200 --env height=10
	$(BIN)/gridplay eval tetris $(RUN) $(CLASSICS) --episodes 20 --env height=20 max_episode_steps=10000
	@echo "The learning curve is $(RUN)/curve.png, and the agent plays in $(RUN)/play.gif"

test: setup
	$(BIN)/python -m pytest --numprocesses 2

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	.ci/typecheck $(abspath $(BIN))/python

stress: setup
	cd benchmarks && $(abspath $(BIN))/python -m stress

$(PEERS)/.ready: benchmarks/peers/requirements.txt
	$(PYTHON) -m venv $(PEERS)
	$(PEERS)/bin/python -m pip install --quiet --requirement $<
	touch $@

bench: setup $(PEERS)/.ready
	$(BIN)/python benchmarks/speed.py --peers $(PEERS)/bin/python

.venv-%/.ready: examples/requirements/%.txt pyproject.toml
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/python -m pip install --quiet --requirement $< --editable .
	touch $@

# The outside trainers that `make test` leaves out.
examples: .venv-tianshou/.ready .venv-rllib/.ready
	.venv-tianshou/bin/python examples/tianshou_dqn.py
	.ci/loopback .venv-rllib/bin/python examples/rllib_ppo.py
