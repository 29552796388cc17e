/* Copies a wave's planes to the card while the last wave's kernel runs. */
#ifndef STRATA_ENGINE_BACKEND_GPU_STAGING_H
#define STRATA_ENGINE_BACKEND_GPU_STAGING_H

#include "engine/ir/supply.h"

/* The Device's `stage_wave`. */
void gpu_stage_wave(const Pass *pass, const Supply *supplies, Wave *wave);

#endif
