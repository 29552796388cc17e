/* The extension's settings. */
#ifndef STRATA_PG_PLANNER_BASE_SETTINGS_H
#define STRATA_PG_PLANNER_BASE_SETTINGS_H

typedef enum EngineSetting {
    ENGINE_AUTO,
    ENGINE_GPU,
    ENGINE_CPU,
    ENGINE_OFF,
} EngineSetting;

extern int setting_engine;      /* EngineSetting */
extern int setting_gpu_memory;  /* in MB; for these three, 0 lets the engine choose */
extern int setting_host_memory; /* in MB */
extern int setting_threads;
extern int setting_gpu_device;
extern bool setting_fallback;
extern bool setting_compile; /* off makes a StrataQuery raise an error where it would run its child plan */

void settings_init(void);

#endif
