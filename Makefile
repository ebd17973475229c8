GOLANGCI_LINT_VERSION := v2.12.2
GOLANGCI_LINT ?= .tools/golangci-lint-$(GOLANGCI_LINT_VERSION)/golangci-lint
SEAWEEDFS_VERSION := 4.18
WEED ?= .tools/seaweedfs-$(SEAWEEDFS_VERSION)/bin/weed
TYPESCRIPT_VERSION := 7.0.2
TSC ?= .tools/typescript-$(TYPESCRIPT_VERSION)/node_modules/.bin/tsc

# The Python of the tests, with the packages of requirements-test.txt. Another may be named.
XFORM_TEST_PYTHON ?= $(CURDIR)/.tools/python/bin/python
export XFORM_TEST_PYTHON

# Property tests draw the same cases each time, unless another seed is given.
export RAPID_SEED ?= 1

# TRINO_HOME may name any conda environment that holds trino-server.
TRINO_VERSION := 434
export TRINO_HOME ?= $(CURDIR)/.tools/trino-$(TRINO_VERSION)
export TRINO_DIR ?= $(CURDIR)/.tools/trino-cluster
export TRINO_PORT ?= 8080

# XFORM_SPARK_PYTHON may name any Python that has PySpark and finds Java.
PYSPARK_VERSION := 4.3.0
SPARK_TOOLS := $(CURDIR)/.tools/pyspark-$(PYSPARK_VERSION)
export XFORM_SPARK_PYTHON ?= $(SPARK_TOOLS)/python

.PHONY: test-spark
.PHONY: trino trino-stop test-trino
.PHONY: build test test-site test-s3 test-python lint bench stress install clean

build:
	go build -o bin/xform ./cmd/xform

test:
	go test -timeout 30m ./...

# The tests that need Python have the build tag "python", and names that start with TestPython.
test-python: $(XFORM_TEST_PYTHON)
	go test -tags python -run '^TestPython' ./cmd/xform

# The tests that need an S3 server have S3 in their names, and are skipped without it.
test-s3: $(WEED)
	materialize/storage/s3test/serve $(WEED) go test -count=1 -run S3 ./materialize/... ./cmd/xform

trino: $(TRINO_HOME)/opt/trino-server
	.ci/trino start
	@echo "Trino is up. A target for it: {type: trino, host: 127.0.0.1, port: $(TRINO_PORT), user: me, catalog: iceberg, schema: dev}"
	@echo "Stop it with: make trino-stop. Its tables and logs stay in $(TRINO_DIR)."

trino-stop:
	.ci/trino stop

# The tests that need a cluster have the build tag "trino". They get a new one, since they kill its nodes.
test-trino: export TRINO_DIR = $(CURDIR)/.tools/trino-test
test-trino: export TRINO_PORT = 18480
test-trino: $(TRINO_HOME)/opt/trino-server
	.ci/trino stop && rm -rf "$(TRINO_DIR)"
	trap '.ci/trino stop' EXIT INT TERM; .ci/trino start && go test -tags trino -count=1 -p 1 -parallel 4 -timeout 30m -run '^TestTrino' ./cmd/xform ./compiler/sparksql

# Checks the results that the tests of Spark SQL expect against Spark itself.
test-spark: $(XFORM_SPARK_PYTHON) $(XFORM_TEST_PYTHON)
	$(XFORM_SPARK_PYTHON) compiler/sparksql/testdata/record.py
	cd cmd/xform/testdata/dataframes && $(XFORM_SPARK_PYTHON) rows.py | diff expected.txt -
	go test -tags python -run '^TestPythonDataFrames' ./cmd/xform

# The tests that drive the site in Chromium, which must be on PATH, have the build tag "browser".
test-site:
	go test -tags browser -run '^TestBrowser' ./cmd/xform

lint: $(GOLANGCI_LINT) $(TSC) $(XFORM_TEST_PYTHON)
	$(XFORM_TEST_PYTHON) -m ruff check
	$(XFORM_TEST_PYTHON) -m ruff format --check templates/python sample_python/*.py sample_python/models
	$(XFORM_TEST_PYTHON) -m mypy
	$(TSC) --checkJs --project templates/site
	$(GOLANGCI_LINT) run

# Prints the speed targets as Markdown, and keeps them in .bench/report.md.
# make bench ARGS='-cases wide -models 200'; ARGS=-h lists the flags.
bench: build
	go run ./cmd/bench -xform bin/xform $(ARGS)

stress:
	XFORM_STRESS=1 go test -count=1 -timeout 60m -run Stress ./cmd/xform

.PHONY: dist test-install
PREFIX ?= $(HOME)/.local
# A release holds no path of this machine, and no debugging symbols.
RELEASE := go build -trimpath -ldflags='-s -w'

install:
	$(RELEASE) -o "$(DESTDIR)$(PREFIX)/bin/xform" ./cmd/xform
	@folder=$$(cd "$(DESTDIR)$(PREFIX)/bin" && pwd); found=$$(command -v xform); \
	echo "Installed $$folder/xform"; \
	if [ -z "$$found" ] || [ ! "$$found" -ef "$$folder/xform" ]; then \
	  echo "That folder is not on your PATH$${found:+ before $$found}. In your shell's start-up file, add:"; \
	  echo "  export PATH=\"$$folder:\$$PATH\""; \
	fi

dist:
	rm -rf dist
	$(RELEASE) -o dist/xform ./cmd/xform
	go run ./cmd/dist dist/xform dist

test-install: dist
	.ci/test-install dist

clean:
	rm -rf bin dist .tools .bench sample_project/target sample_project/logs

.tools/golangci-lint-%/golangci-lint:
	GOBIN="$(CURDIR)/$(@D)" go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$*

# The interpreter is a link, whose time is its target's, so the stamp records the installation.
$(CURDIR)/.tools/python/bin/python: .tools/python/installed ;

.tools/python/installed: requirements-test.txt
	python3 -m venv --clear .tools/python
	.tools/python/bin/python -m pip install --quiet --disable-pip-version-check -r $<
	touch $@

.tools/seaweedfs-%/bin/weed:
	micromamba create --yes --quiet --prefix "$(CURDIR)/.tools/seaweedfs-$*" --channel conda-forge seaweedfs=$*

.tools/typescript-%/node_modules/.bin/tsc:
	npm install --silent --no-audit --no-fund --ignore-scripts --prefix .tools/typescript-$* typescript@$*

$(CURDIR)/.tools/trino-%/opt/trino-server:
	micromamba create --yes --quiet --prefix "$(CURDIR)/.tools/trino-$*" --channel conda-forge trino-server=$* openjdk=17

# A script that runs the environment's Python with its own Java.
$(SPARK_TOOLS)/python:
	micromamba create --yes --quiet --prefix "$(@D)/java" --channel conda-forge openjdk=17
	python3 -m venv --clear "$(@D)/venv"
	"$(@D)/venv/bin/python" -m pip install --quiet --disable-pip-version-check pyspark==$(PYSPARK_VERSION) -c requirements-test.txt pandas pyarrow grpcio grpcio-status zstandard
	printf '#!/bin/sh\nSPARK_LOCAL_IP=127.0.0.1 PYTHONWARNINGS=ignore JAVA_HOME="%s" exec "%s" "$$@"\n' "$(@D)/java/lib/jvm" "$(@D)/venv/bin/python" >"$@"
	chmod +x "$@"
