# pyenv builds Python without optimisation. The system's build of the same version is faster, if there is one.
SYSTEM_TWIN = $(shell python3 -c 'import sys, sysconfig; \
	"--enable-optimizations" in sysconfig.get_config_var("CONFIG_ARGS") or print("/usr/bin/python3.%d" % sys.version_info[1])')
PYTHON ?= $(shell twin=$(SYSTEM_TWIN); "$$twin" -c 'import ensurepip' 2>/dev/null && echo "$$twin" || echo python3)
BIN := .venv/bin
READY := .venv/.installed
# Compiling every dependency would double the install, so Python compiles what is imported, and must keep it.
unexport PYTHONDONTWRITEBYTECODE
# uv installs many times faster than pip, but doesn't read pip's settings.
PIPS_MIRROR = index=$${UV_DEFAULT_INDEX:-$$($(BIN)/pip config list | sed -n "s/.*\.index-url='\(.*\)'/\1/p" | head -n 1)}; \
	[ -z "$$index" ] || export UV_DEFAULT_INDEX="$$index"; export UV_SYSTEM_CERTS=true
# Thousands of small repositories and databases are made sooner in memory, and a run that passes leaves none.
# In a container, /dev/shm may be small or refuse to run programs.
MEMORY = $(shell findmnt -bno AVAIL,OPTIONS /dev/shm 2>/dev/null | awk '$$1 > 4e9 && !/noexec/ {print "/dev/shm"; exit}')
PYTEST_IN_MEMORY = TMPDIR="$(or $(TMPDIR),$(MEMORY),/tmp)" $(BIN)/pytest -o tmp_path_retention_policy=failed

.PHONY: dist test-image demo test test-fast test-recorded test-live test-model lint lock benchmark

demo: $(READY)
	@$(BIN)/warden demo $(ARGS)

# The first three overlap, so that no core waits for mypy or for a disk.
test: $(READY)
	@$(MAKE) --no-print-directory -j 2 lint test-fast test-recorded
	@$(MAKE) --no-print-directory test-live

# Needs no servers and no root. A third worker fills the others' waits for git and the disk.
test-fast: $(READY)
	$(PYTEST_IN_MEMORY) tests/unit -n 3 -q

# Replays a snapshot of every case in the fault benchmark.
test-recorded: $(READY)
	$(PYTEST_IN_MEMORY) tests/recorded -n 2 -q

# These mostly wait for pods, so there are more workers than cores. A file's tests share their set-up.
test-live: $(READY)
	$(BIN)/pytest tests/live -n 3 --dist loadfile --no-loadscope-reorder -q

# Outside CI: sets up a small real model, once, and puts recorded incidents to it. ARGS can name another.
test-model: $(READY)
	$(BIN)/python -m benchmarks.model $(ARGS)

benchmark: $(READY)
	$(BIN)/python -m benchmarks

# CI never reads mypy's cache, and writing it is a fifth of the check.
lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy $(if $(CI),--cache-dir=/dev/null)
	$(BIN)/lint-imports

# The sdist, and the wheel made from it.
dist: $(READY)
	$(BIN)/uv build --quiet --clear --no-build-isolation --python $(BIN)/python

# Outside CI: builds the image with buildah, and runs it as a pod in the lab. See docs/deployment.md.
test-image: $(READY)
	$(BIN)/pytest tests/image -q

lock: $(READY)
	$(BIN)/uv pip compile pyproject.toml --extra dev --universal --python-version 3.11 \
		--no-header --no-annotate --quiet -o requirements.lock

$(READY): pyproject.toml requirements.lock
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Warden needs Python 3.11 or newer: run make PYTHON=python3.11")'
	@echo "Installing Warden into .venv (under a minute, once)"
	@$(PYTHON) -m venv .venv
	@$(BIN)/pip install --quiet --disable-pip-version-check --constraint requirements.lock uv
	@$(PIPS_MIRROR); $(BIN)/uv pip install --quiet --python $(BIN)/python --no-deps -r requirements.lock -e .
	@$(BIN)/python -c 'import warden.assembly.service, warden.cluster.live, warden.agents.runtime, warden.web.app'
	@touch $@
