# The linters. clang-tidy runs again only on files that changed: `make lint-tidy T=storage` picks a folder.

.PHONY: lint lint-format lint-tidy lint-python lint-shell lint-layers reformat

C_FILES = $(shell find $(wildcard src cuda test bench mk) -regex '.*\.\(c\|h\|cc\|cpp\|cu\|cuh\)')
SHELL_FILES = $(shell grep -rlE '^\#!.*\b(ba)?sh$$' scripts .ci)
TIDY_SOURCES = $(SERVER_SOURCES) $(SHARED_SOURCES) $(ENGINE_SOURCES) $(UNIT_SOURCES) src/arrow_io/backend.c \
	$(if $(WITH_CUDA),$(wildcard test/standins/*.c))

lint:
	@scripts/install-packages clang-format clang-tidy shellcheck
	@$(MAKE) -s -k -j$$(nproc) -Otarget lint-format lint-layers lint-shell lint-python lint-tidy

lint-format:
	clang-format --dry-run -Werror $(C_FILES)

lint-layers:
	python3 scripts/check_layers.py '$(PG_CONFIG)'

lint-shell:
	shellcheck $(SHELL_FILES)

lint-python:
	scripts/python lint -m ruff check -q .
	scripts/python lint -m ruff format -q --diff .
	scripts/python lint -m mypy --no-error-summary

lint-tidy: $(foreach source,$(TIDY_SOURCES),$(if $(findstring $(or $(T),/),$(source)),build/tidy/$(source).ok))

# Assertions are on, so that the analyser knows the invariants.
TIDY_FLAGS = $(ENGINE_CPPFLAGS) -std=gnu11
$(SERVER_SOURCES:%=build/tidy/%.ok): TIDY_FLAGS += -isystem $(includedir_server) -DUSE_ASSERT_CHECKING

build/tidy/%.ok: % .clang-tidy
	@mkdir -p $(@D)
	@clang-tidy --quiet $< -- $(TIDY_FLAGS) 2>$@.log || { grep -v ' generated\.$$' $@.log; exit 1; }
	@$(CC) $(TIDY_FLAGS) -MM -MP -MT $@ -MF $(@:.ok=.d) $< && touch $@

reformat:
	clang-format -i $(C_FILES)
	scripts/python lint -m ruff format -q .

-include $(TIDY_SOURCES:%=build/tidy/%.d)
