# The tests, and what they need built.

.PHONY: test fuzz-decoders installcheck check-kernels standins

# One worker when T picks tests; otherwise each worker has a core and a cluster of its own.
JOBS ?= $(if $(T),0,$(shell nproc))

# Exported, because the tests run `make install` themselves.
test fuzz: export ASSERTIONS ?= 1

test: ready
	@scripts/python test -m pytest -n $(JOBS) $(if $(T),-k '$(T)') $(PYTEST_FLAGS)

installcheck:
	@PG_CONFIG='$(PG_CONFIG)' scripts/regress $(T)

# KERNELS is the folder that STRATA_KERNEL_DUMP named while the tests ran on the stand-ins.
check-kernels:
	python3 scripts/compile_kernels.py '$(CUDA_HOME)' '$(KERNELS)'

standins:
ifneq ($(and $(WITH_CUDA),$(wildcard test/standins/Makefile)),)
	$(MAKE) -C test/standins CC='$(CC)' CUDA_HOME=$(CUDA_HOME) OUT=$(CURDIR)/build/standins
endif

# Each test/unit/NAME_test.c is a program, linked with the other files there and the shared layers.
UNIT_CFLAGS = $(ENGINE_CPPFLAGS) $(STRATA_CFLAGS) -g -O1 -pthread -fno-strict-aliasing -Wall \
	-fno-omit-frame-pointer -fsanitize=address,undefined -fno-sanitize-recover=all
UNIT_SOURCES := $(wildcard test/unit/*.c)
UNIT_SHARED_SOURCES = $(filter-out %_test.c,$(UNIT_SOURCES)) $(SHARED_SOURCES) src/engine/server/request_read.c \
	src/engine/cache/chunk_file.c
UNIT_SHARED_OBJS = $(UNIT_SHARED_SOURCES:%.c=build/unit/%.o)

build/unit/%.o: %.c
	@mkdir -p $(@D)
	$(CC) $(UNIT_CFLAGS) -MMD -MP -c -o $@ $<

$(patsubst test/%.c,build/%,$(filter %_test.c,$(UNIT_SOURCES))): build/unit/%: build/unit/test/unit/%.o $(UNIT_SHARED_OBJS)
	$(CC) $(UNIT_CFLAGS) -o $@ $^ $(ENGINE_LIBS)

# test/fuzz/NAME_fuzz.c starts from what test/unit/NAME_test.c saves, and from test/fuzz/NAME/, which keeps
# inputs that once failed.
FUZZERS = $(patsubst test/fuzz/%_fuzz.c,%,$(wildcard test/fuzz/*_fuzz.c))
DURATION ?= 60

build/fuzz/%: test/fuzz/%_fuzz.c $(UNIT_SHARED_SOURCES) $(wildcard src/common/*/*.h)
	@mkdir -p $@.corpus
	clang $(UNIT_CFLAGS) -fsanitize=fuzzer -o $@ $(filter %.c,$^) $(ENGINE_LIBS)

fuzz-decoders: $(FUZZERS:%=fuzz-decoder-%)
.SECONDARY: $(FUZZERS:%=build/fuzz/%)
fuzz-decoder-%: build/fuzz/% build/unit/%_test
	build/unit/$*_test $<.corpus
	$< -max_total_time=$(DURATION) -max_len=32768 -verbosity=0 -print_final_stats=1 -artifact_prefix=$<- \
		$<.corpus $(wildcard test/fuzz/$*/)

-include $(patsubst %.c,build/unit/%.d,$(UNIT_SOURCES) $(UNIT_SHARED_SOURCES))

# The differential fuzzer, for longer than `make test` runs it.
.PHONY: fuzz
fuzz: ready
	@PYTHONPATH=test$${PYTHONPATH:+:$$PYTHONPATH} scripts/python test -m differential --jobs $(JOBS) $(if $(ENGINE),--engine $(ENGINE)) $(if $(SEED),--seed $(SEED)) \
		$(if $(QUERIES),--queries $(QUERIES)) $(if $(SECONDS),--seconds $(SECONDS)) \
		$(if $(FINDINGS),--findings $(FINDINGS)) $(if $(SHRINK),--shrink $(SHRINK)) $(if $(SET),--set '$(SET)')
