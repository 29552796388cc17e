# Builds the extension with PGXS, and strata-engine beside it.
# The files in mk/ add the tests, the benchmarks, the linters and the packages.
#
#   PG_CONFIG=path   the PostgreSQL installation to build for
#   CUDA_HOME=path   the CUDA toolkit; `CUDA_HOME=` builds for the CPU only
#   WERROR=1         warnings are errors
#   ASSERTIONS=1     checks invariants; `make test` and `make fuzz` do unless ASSERTIONS=0
#   SANITIZE=list    builds the engine with -fsanitize=list, such as address,undefined or thread

EXTENSION = strata
MODULE_big = strata
DATA = $(wildcard sql/strata--*.sql)

sources = $(sort $(shell find $(wildcard $(1)) /dev/null -name '*.c'))
SHARED_SOURCES := $(call sources,src/common)
SERVER_SOURCES := $(call sources,src/pg)
EXTENSION_SOURCES = $(SHARED_SOURCES) $(SERVER_SOURCES)

# Objects with assertions have folders of their own, so that switching only links again. The server needs no
# --enable-cassert: it always exports what a failed Assert calls.
WITH_ASSERTIONS = $(filter-out 0,$(ASSERTIONS))
ASSERTION_FLAGS = $(if $(WITH_ASSERTIONS),-UNDEBUG -DUSE_ASSERT_CHECKING,-DNDEBUG)
OBJECT_PREFIX = $(if $(WITH_ASSERTIONS),build/server-assertions/)
OBJS = $(EXTENSION_SOURCES:%.c=$(OBJECT_PREFIX)%.o)

STRATA_CFLAGS = -std=gnu11 -ffp-contract=off $(if $(WERROR),-Werror)
STRATA_LIBS = -lzstd -lxxhash -lm
PG_CPPFLAGS = -Isrc -D_GNU_SOURCE -idirafter mk/conda
SHLIB_LINK = $(STRATA_LIBS) -Wl,--version-script=mk/exports.map
EXTRA_CLEAN = build strata-engine $(EXTENSION_SOURCES:.c=.o) $(EXTENSION_SOURCES:.c=.d)

override with_llvm = no
PG_CONFIG ?= pg_config
PGXS := $(wildcard $(shell $(PG_CONFIG) --pgxs 2>/dev/null))
ifdef PGXS
include $(PGXS)
else
.PHONY: all install
all install:
	$(error $(PG_CONFIG) does not lead to PostgreSQL's server headers: run scripts/install-packages, or set PG_CONFIG)
endif

# conda's PostgreSQL names a compiler that is not installed with it, and a warning that needs GCC 14.
ifeq ($(shell command -v $(firstword $(CC))),)
CC = cc
endif
override CFLAGS := $(filter-out -Wmissing-variable-declarations,$(CFLAGS))
override CFLAGS += $(STRATA_CFLAGS) -Wno-declaration-after-statement -MMD -MP
# Last, because conda's flags define NDEBUG.
override CPPFLAGS += $(ASSERTION_FLAGS)

# Rewrites the target only when the text differs, so that what depends on it is rebuilt only then.
record = @mkdir -p $(@D); echo '$(1)' | cmp -s - $@ || echo '$(1)' >$@

$(SHARED_SOURCES:%.c=$(OBJECT_PREFIX)%.o): override CFLAGS += -O3
$(OBJS): build/server.flags
build/server.flags: FORCE
	$(call record,$(includedir_server) $(STRATA_CFLAGS))

build/server-assertions/%.o: %.c
	@mkdir -p $(@D)
	$(COMPILE.c) -o $@ $<

$(shlib): build/server.objects
build/server.objects: FORCE
	$(call record,$(OBJS))

# Takes a fresh machine as far as a finished build. The second make sees the PostgreSQL that was just installed.
ready:
	@scripts/install-packages
	@$(MAKE) -s -j$$(nproc) all

.PHONY: FORCE ready
-include $(OBJS:.o=.d)
include $(sort $(wildcard mk/*.mk))
