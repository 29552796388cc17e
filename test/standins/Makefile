# Stand-ins for libcuda and libnvrtc that run kernels on the CPU. For tests only: never installed or timed.

OUT ?= ../../build/standins
FLAGS = -std=gnu11 -D_GNU_SOURCE -O2 -g -Wall -fPIC -shared -pthread -fvisibility=hidden
HEADERS = $(wildcard *.h *.cuh)
COMPILERS = $(OUT)/libnvrtc.so.12 $(OUT)/libnvrtc.so.13

all: $(OUT)/libcuda.so.1 $(COMPILERS)

$(OUT)/libcuda.so.1: driver.c memory.c stream.c module.c block.c faults.c
$(COMPILERS): nvrtc.c faults.c
$(OUT)/libnvrtc.so.12: FLAGS += -DMAJOR_VERSION=12

$(OUT)/libcuda.so.1 $(COMPILERS): $(HEADERS)
	@mkdir -p $(@D)
	$(CC) $(FLAGS) -Wl,-soname,$(@F) -o $@ $(filter %.c,$^) -ldl -lxxhash

.PHONY: all
