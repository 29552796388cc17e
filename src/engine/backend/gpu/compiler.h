/* Turns kernel source into machine code with NVRTC, and keeps that on disk for the next engine. */
#ifndef STRATA_ENGINE_GPU_COMPILER_H
#define STRATA_ENGINE_GPU_COMPILER_H

#include "engine/backend/gpu/api.h"

/* Both return malloc'd machine code, or NULL. A damaged file counts as none. */
void *compiler_recall(const char *source);
void *compiler_compile(const char *source, Problem *problem);

#endif
