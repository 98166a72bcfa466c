VERSION := $(shell cat .python-version)
WINDOWS := $(filter Windows_NT,$(OS))
PYTHON ?= $(if $(WINDOWS),py -,python)$(VERSION)
BIN := .venv/$(if $(WINDOWS),Scripts,bin)

.PHONY: sweep test lint install

sweep: install
	$(BIN)/explore sweep temperature

test: install
	$(BIN)/pytest --numprocesses 2

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

install: .venv/installed

.venv/installed: pyproject.toml constraints.txt .python-version
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --constraint constraints.txt --editable '.[dev]'
	touch $@
