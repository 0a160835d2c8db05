# Shortcuts over CMake. Each installs the system packages that it lacks.
BUILD ?= build
JOBS ?= $(shell nproc)
DATA ?= ../shared/data
FUZZ_SECONDS ?= 600
PYTHON ?= /usr/bin/python3

configure = cmake -S . -B $(BUILD) $(if $(wildcard $(BUILD)/CMakeCache.txt),,-G Ninja) --log-level=WARNING
compile = cmake --build $(BUILD) --parallel $(JOBS)

pytest = GIBBS_BIN=$(abspath $(BUILD))/bin $(PYTHON) -B -m pytest -q -p no:cacheprovider
conda = micromamba create --yes --quiet --override-channels --channel conda-forge --prefix

.PHONY: all demo deb python test test-installed test-deploy test-arm64 test-current train races sanitize fuzz bench lint clean

all:
	deploy/install.sh build
	$(configure)
	$(compile) --target gibbsd gibbs

demo: all
	$(if $(IMAGE),,deploy/install.sh demo)
	deploy/demo.sh $(BUILD)/bin $(BUILD)/demo "$(IMAGE)"

deb: all
	deploy/install.sh deb
	cd $(BUILD) && cpack

python:
	deploy/install.sh build test
	$(configure)
	$(compile) --target gibbs_proto
	$(PYTHON) -B client/python/generate.py $(BUILD)/proto/generated/api.binpb client/python/gibbs

test:
	deploy/install.sh build test
	$(configure) -DGIBBS_BUILD_TESTS=ON
	$(compile)
	ctest --test-dir $(BUILD) --parallel $(JOBS) --output-on-failure --no-tests=error

races:
	deploy/install.sh build test
	$(configure) -DGIBBS_BUILD_TESTS=ON
	$(compile) --target gibbs_race_tests
	setarch --addr-no-randomize $(BUILD)/bin/gibbs_race_tests --gtest_repeat=20 --gtest_brief=1

sanitize:
	deploy/install.sh build test sanitize
	CC=clang CXX=clang++ cmake -S . -B $(BUILD)-sanitize -G Ninja --log-level=WARNING \
	  -DCMAKE_BUILD_TYPE=None -DGIBBS_BUILD_TESTS=ON -DGIBBS_SANITIZE=ON
	cmake --build $(BUILD)-sanitize --parallel $(JOBS) --target gibbs_tests gibbs_fuzzers gibbsd gibbs
	PYTEST_ADDOPTS='-k "not reserved_memory"' setarch --addr-no-randomize \
	  ctest --test-dir $(BUILD)-sanitize --parallel $(JOBS) \
	  --output-on-failure --no-tests=error --exclude-regex 'e2e.test_(cli|de|di|inverse|corr|la|ma|mem|ph|py|re|sc)'

fuzz: sanitize
	$(PYTHON) -B tests/fuzz/campaign.py $(BUILD)-sanitize $(FUZZ_SECONDS)

test-installed: all
	deploy/install.sh test deb installed
	test -x $(BUILD)/grpcurl/bin/grpcurl || $(conda) $(abspath $(BUILD))/grpcurl grpcurl
	PATH=$(abspath $(BUILD))/grpcurl/bin:$$PATH $(pytest) tests/e2e/installed

test-deploy: all
	deploy/install.sh test deploy
	test -x $(BUILD)/kube/bin/kube-apiserver || \
	  $(conda) $(abspath $(BUILD))/kube kubernetes-server kubernetes-client etcd kustomize
	PATH=$(abspath $(BUILD))/kube/bin:$$PATH:/usr/sbin $(pytest) tests/e2e/deploy

test-arm64:
	deploy/install.sh arm64
	test -d $(BUILD)-arm64/root || deploy/unpack-arm64.sh $(BUILD)-arm64/root
	cmake -S . -B $(BUILD)-arm64 -G Ninja --log-level=WARNING --toolchain cmake/arm64.cmake \
	  -DARM64_ROOT=$(abspath $(BUILD))-arm64/root -DGIBBS_ENGINE_ONLY=ON -DGIBBS_BUILD_TESTS=ON
	cmake --build $(BUILD)-arm64 --parallel $(JOBS)
	ctest --test-dir $(BUILD)-arm64 --parallel $(JOBS) --output-on-failure --no-tests=error

# Unoptimised and for one instruction set, since only the interfaces are in question; the
# three largest jobs are then too slow. That Abseil links only with NDEBUG.
test-current:
	deploy/install.sh build test
	test -d $(BUILD)-current/conda || $(conda) $(abspath $(BUILD))-current/conda libgrpc libprotobuf
	cmake -S . -B $(BUILD)-current -G Ninja --log-level=WARNING -DCMAKE_BUILD_TYPE=None \
	  -DCMAKE_PREFIX_PATH=$(abspath $(BUILD))-current/conda \
	  -DCMAKE_CXX_FLAGS="-DHWY_COMPILE_ONLY_STATIC -DNDEBUG" \
	  -DCMAKE_EXE_LINKER_FLAGS=-L$(abspath $(BUILD))-current/conda/lib \
	  -DCMAKE_EXE_LINKER_FLAGS_NONE=-Wl,-rpath,$(abspath $(BUILD))-current/conda/lib
	cmake --build $(BUILD)-current --parallel $(JOBS) --target gibbsd gibbs
	$(subst /bin ,-current/bin ,$(pytest)) -k "not (fifty_megapixels or does_not_read or long_step)" \
	  tests/e2e/test_stored.py tests/e2e/test_cli.py tests/e2e/test_api.py

train:
	test -x $(BUILD)/torch/bin/python || $(conda) $(abspath $(BUILD))/torch 'pytorch-cpu>=2.9' numpy pillow
	$(BUILD)/torch/bin/python -B tests/bench/train_prior.py "$(DATA)/training" engine/restoration/learnt \
	  $(BUILD)/checkpoints

bench:
	deploy/install.sh build test bench
	$(configure) -DGIBBS_BUILD_TESTS=ON
	$(compile) --target gibbsd gibbs gibbs_bench_engine gibbs_bench_load gibbs_bench_peer
	$(PYTHON) -B tests/bench/run.py $(BUILD)/bin "$(DATA)" $(ONLY)

# conda-forge's clang-tidy skips system headers, and so takes half the time of Debian's.
lint:
	deploy/install.sh build test lint
	$(configure) -DGIBBS_BUILD_TESTS=ON
	$(compile) --target gibbs_rpc
	test -x $(BUILD)/tidy/bin/clang-tidy || $(conda) $(abspath $(BUILD))/tidy clang-tools=22.1 clang-22
	.ci/lint $(BUILD) $(JOBS)

clean:
	rm -rf $(BUILD) $(BUILD)-sanitize $(BUILD)-arm64 $(BUILD)-current
