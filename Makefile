# Debian packages that the tests need, one purpose a line. Only the missing ones are installed.
APT_PACKAGES := libegl1 libegl-mesa0 libgl1 libopengl0 libgl1-mesa-dri  # headless OpenGL
APT_PACKAGES += pocl-opencl-icd mesa-vulkan-drivers  # OpenCL and Vulkan on the processor
APT_PACKAGES += gcc libc6-dev git  # tests compile the host's C and install from a git URL
APT_PACKAGES += g++ gobjc  # and run code that holds rewritten shaders
APT_PACKAGES += glslang-tools  # tests check rewritten GLSL against the reference compiler
APT_PACKAGES += libmojoshader-dev  # tests check Direct3D text and bytecode against it
APT_PACKAGES += chromium xvfb libxtst6  # tests look at the report, and work the viewer's window
APT_PACKAGES += retroarch  # tests compare presets with its screenshots
APT_PACKAGES += debian-archive-keyring  # apt checks the chips' compilers against it

# Tests draw rewritten pages with these libraries, and run rewritten TypeScript.
NPM_PACKAGES := pixi.js@8.23.0 three@0.188.0 typescript@5.9.3

PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
PIP_INSTALL := $(BIN)/pip install --quiet --disable-pip-version-check

.PHONY: test demo lint format setup system-packages compilers

test: lint compilers
	$(BIN)/pytest --numprocesses=auto --dist=worksteal

demo: $(VENV)/.installed-core
	$(BIN)/codemotion optimize shaders/gaussian7.vfp --diff

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

format: setup
	$(BIN)/ruff check --fix-only .
	$(BIN)/ruff format .

setup: $(VENV)/.installed $(VENV)/.installed-npm

# Mesa's compilers for real chips, which some tests ask. They come through apt, into a cache.
compilers: setup
	@if command -v apt-get >/dev/null && ! $(BIN)/python -c \
	    'from codemotion.native import Toolchain; Toolchain.find()' 2>/dev/null; \
	then $(BIN)/codemotion devices --install-compilers; fi

system-packages:
	@scripts/install-debian-packages $(APT_PACKAGES)

$(BIN)/pip:
	@$(PYTHON) -c 'import ensurepip' 2>/dev/null || scripts/install-debian-packages python3 python3-venv
	$(PYTHON) -m venv $(VENV)

# The optimizer alone, which needs no driver.
$(VENV)/.installed-core: pyproject.toml | $(BIN)/pip
	$(PIP_INSTALL) --editable .
	touch $@

$(VENV)/.installed: pyproject.toml | system-packages $(BIN)/pip
	$(PIP_INSTALL) --editable '.[dev]'
	touch $@ $(VENV)/.installed-core

$(VENV)/.installed-npm: Makefile | system-packages $(BIN)/pip
	@command -v npm >/dev/null || scripts/install-debian-packages nodejs npm
	npm install --prefix $(VENV) --no-save --no-package-lock --no-audit --no-fund --ignore-scripts $(NPM_PACKAGES)
	touch $@
