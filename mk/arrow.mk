# strata-arrow, the only code that uses Apache Arrow. Without that library it is left out.
#
#   ARROW=pkg-config   the system's library
#   ARROW=folder       a pyarrow package, whose two libraries and licence are installed beside the program
#   ARROW=             none

ARROW_OLDEST = 21

# As for CUDA, `sudo make install` must not decide afresh.
ifeq ($(MAKECMDGOALS) $(origin ARROW) $(wildcard build/arrow-home),install undefined build/arrow-home)
ARROW := $(or $(filter pkg-config,$(file <build/arrow-home)),$(wildcard $(file <build/arrow-home)))
endif
ifeq ($(origin ARROW)$(ARROW),$(filter undefined file,$(origin ARROW)))
ARROW := $(shell scripts/find-arrow $(ARROW_OLDEST))
endif

ifeq ($(ARROW),pkg-config)
ARROW_CPPFLAGS := $(shell pkg-config --cflags arrow parquet)
ARROW_LIBS := $(shell pkg-config --libs arrow parquet)
else ifneq ($(ARROW),)
ARROW_COPIES := $(wildcard $(ARROW)/libparquet.so.*0 $(ARROW)/libarrow.so.*0)
ARROW_LICENCES := $(wildcard $(ARROW)-*.dist-info/licenses/*.txt $(ARROW)-*.dist-info/[LN]*.txt)
ARROW_CPPFLAGS = -isystem $(ARROW)/include
ARROW_LIBS = $(ARROW_COPIES) -Wl,-rpath,'$$ORIGIN/strata-arrow.libs'
endif

ARROW_SOURCES := $(wildcard src/arrow_io/*.cc src/arrow_io/*.c) src/common/program/wire.c src/common/protocol/message.c
ARROW_OBJS = $(ARROW_SOURCES:%=build/arrow/%.o)
ARROW_FLAGS = -Isrc -D_GNU_SOURCE -DNDEBUG -O3 -Wall -MMD -MP $(if $(WERROR),-Werror)
ifeq ($(shell command -v $(firstword $(CXX))),)
CXX = c++
endif

build/arrow-home: FORCE
	$(call record,$(ARROW))

build/arrow/%.c.o: %.c
	@mkdir -p $(@D)
	$(CC) $(ARROW_FLAGS) -std=gnu11 -c -o $@ $<

build/arrow/%.cc.o: %.cc build/arrow-home $(ARROW_COPIES)
	@mkdir -p $(@D)
	$(CXX) $(ARROW_FLAGS) $(ARROW_CPPFLAGS) -std=gnu++20 -c -o $@ $<

build/arrow/strata-arrow: $(ARROW_OBJS)
	$(CXX) -o $@ $^ $(ARROW_LIBS)

.PHONY: install-arrow uninstall-arrow
install-arrow: build/arrow/strata-arrow installdirs
	$(INSTALL_PROGRAM) $< '$(DESTDIR)$(pkglibdir)/'
	$(if $(ARROW_COPIES),install -C -D -m 644 -t '$(DESTDIR)$(pkglibdir)/strata-arrow.libs' $(ARROW_COPIES) $(ARROW_LICENCES))
uninstall-arrow:
	rm -rf '$(DESTDIR)$(pkglibdir)/strata-arrow' '$(DESTDIR)$(pkglibdir)/strata-arrow.libs'

all: $(if $(ARROW),build/arrow/strata-arrow,build/arrow-home)
install: $(if $(ARROW),install-arrow)
uninstall: uninstall-arrow

-include $(ARROW_OBJS:.o=.d)
