# strata-engine. It sees none of PostgreSQL's headers, flags or libraries, and opens CUDA's with dlopen.

# sudo resets PATH and the environment, which must not make `sudo make install` build again without CUDA.
ifeq ($(MAKECMDGOALS) $(wildcard build/cuda-home),install build/cuda-home)
CUDA_HOME ?= $(shell cat build/cuda-home)
endif
CUDA_HOME ?= $(firstword $(patsubst %/bin/nvcc,%,$(shell command -v nvcc)) /usr/local/cuda)
WITH_CUDA := $(and $(CUDA_HOME),$(wildcard $(CUDA_HOME)/include/cuda.h),$(wildcard $(CUDA_HOME)/include/nvrtc.h))
CUDA_CPPFLAGS = $(if $(WITH_CUDA),-DSTRATA_WITH_CUDA -idirafter $(CUDA_HOME)/include)

comma = ,
ENGINE_BUILD = build/engine$(if $(WITH_ASSERTIONS),-assertions)$(if $(SANITIZE),-$(subst $(comma),-,$(SANITIZE)))
ENGINE_SOURCES := $(filter-out $(if $(WITH_CUDA),,src/engine/backend/gpu/%),$(call sources,src/engine))
ENGINE_OBJS = $(patsubst %.c,$(ENGINE_BUILD)/%.o,$(ENGINE_SOURCES) $(SHARED_SOURCES))

ENGINE_CPPFLAGS = -I. -Isrc -D_GNU_SOURCE $(CUDA_CPPFLAGS)
ENGINE_CFLAGS = $(STRATA_CFLAGS) $(ASSERTION_FLAGS) -g -pthread -fno-strict-aliasing -Wall -Wmissing-prototypes -Wvla \
	$(if $(SANITIZE),-O1 -fno-omit-frame-pointer -fsanitize=$(SANITIZE) -fno-sanitize-recover=all,-O3)
ENGINE_LIBS = $(STRATA_LIBS) -ldl

build/cuda-home: FORCE
	$(call record,$(CUDA_HOME))

$(ENGINE_BUILD)/flags: build/cuda-home FORCE
	$(call record,$(ENGINE_CPPFLAGS) $(ENGINE_CFLAGS))

$(ENGINE_BUILD)/%.o: %.c $(ENGINE_BUILD)/flags
	@mkdir -p $(@D)
	$(CC) $(ENGINE_CPPFLAGS) $(ENGINE_CFLAGS) -MMD -MP -c -o $@ $<

# The compiler does not report what .incbin reads.
$(ENGINE_BUILD)/src/engine/backend/gpu/embedded_headers.o: $(wildcard cuda/* src/common/*/*.h)

$(ENGINE_BUILD)/strata-engine: $(ENGINE_OBJS)
	$(CC) $(ENGINE_CFLAGS) -o $@ $^ $(ENGINE_LIBS)
	$(if $(WITH_CUDA),,@echo "strata: no CUDA toolkit found, so the engine is built for the CPU only (see CUDA_HOME)")

strata-engine: $(ENGINE_BUILD)/strata-engine FORCE
	@cmp -s $< $@ || cp -f $< $@

.PHONY: install-engine uninstall-engine
install-engine: strata-engine installdirs
	$(INSTALL_PROGRAM) $< '$(DESTDIR)$(pkglibdir)/'
uninstall-engine:
	rm -f '$(DESTDIR)$(pkglibdir)/strata-engine'

all: strata-engine
install: install-engine
uninstall: uninstall-engine

-include $(ENGINE_OBJS:.o=.d)
