/* Picks, among the installed versions of NVRTC, one that suits the driver and the card. */
#ifndef STRATA_ENGINE_BACKEND_GPU_COMPILER_CHOICE_H
#define STRATA_ENGINE_BACKEND_GPU_COMPILER_CHOICE_H

#include "engine/backend/gpu/api.h"

/*
 * Opens the newest that suits, and gives its version. Versions are written as the driver's is, 12040
 * for 12.4, and an architecture as 90 for sm_90.
 */
bool compiler_choose(int driver_version, int architecture, int *version, Problem *problem);

#endif
