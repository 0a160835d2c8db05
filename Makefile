# Shortcuts over CMake. Each installs the system packages that it lacks.
BUILD ?= build
JOBS ?= $(shell nproc)
DATA ?= ../shared/data
PYTHON ?= /usr/bin/python3

configure = cmake -S . -B $(BUILD) $(if $(wildcard $(BUILD)/CMakeCache.txt),,-G Ninja) --log-level=WARNING
compile = cmake --build $(BUILD) --parallel $(JOBS)

.PHONY: all demo test test-deploy bench lint clean

all:
	deploy/install.sh build
	$(configure)
	$(compile) --target gibbsd gibbs

demo: all
	$(if $(IMAGE),,deploy/install.sh demo)
	deploy/demo.sh $(BUILD)/bin $(BUILD)/demo "$(IMAGE)"

test:
	deploy/install.sh build test
	$(configure) -DGIBBS_BUILD_TESTS=ON
	$(compile)
	ctest --test-dir $(BUILD) --parallel $(JOBS) --output-on-failure --no-tests=error

test-deploy: all
	deploy/install.sh test deploy
	test -x $(BUILD)/kube/bin/kube-apiserver || micromamba create --yes --quiet --prefix $(abspath $(BUILD))/kube \
	  --override-channels --channel conda-forge kubernetes-server kubernetes-client etcd kustomize
	PATH=$(abspath $(BUILD))/kube/bin:$$PATH:/usr/sbin GIBBS_BIN=$(abspath $(BUILD))/bin \
	  $(PYTHON) -B -m pytest -q -p no:cacheprovider tests/e2e/deploy

bench:
	deploy/install.sh build test bench
	$(configure) -DGIBBS_BUILD_TESTS=ON
	$(compile) --target gibbsd gibbs gibbs_bench_engine gibbs_bench_load gibbs_bench_peer
	$(PYTHON) -B tests/bench/run.py $(BUILD)/bin "$(DATA)" $(ONLY)

lint:
	deploy/install.sh build test lint
	$(configure) -DGIBBS_BUILD_TESTS=ON
	$(compile) --target gibbs_rpc
	.ci/lint $(BUILD) $(JOBS)

clean:
	rm -rf $(BUILD)
