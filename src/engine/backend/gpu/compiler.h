/* Turns kernel source into machine code with NVRTC, and keeps that on disk for the next engine. */
#ifndef STRATA_ENGINE_BACKEND_GPU_COMPILER_H
#define STRATA_ENGINE_BACKEND_GPU_COMPILER_H

#include "engine/backend/gpu/card.h"

/* Both return malloc'd machine code, or NULL. A damaged file counts as none. */
void *compiler_recall(Card *card, const char *source);
void *compiler_compile(Card *card, const char *source, Problem *problem);

#endif
