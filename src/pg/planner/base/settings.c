/* Defines the extension's settings. */
#include "postgres.h"

#include <limits.h>

#include "utils/guc.h"
#include "utils/plancache.h"

#include "pg/planner/base/settings.h"

#define MAX_THREADS 1024
#define MAX_GPU_DEVICE 255

int setting_engine = ENGINE_AUTO;
int setting_gpu_memory;
int setting_host_memory;
int setting_threads;
int setting_gpu_device;
bool setting_fallback = true;
bool setting_compile = true;

static const struct config_enum_entry engine_options[] = {
    {"auto", ENGINE_AUTO, false}, {"gpu", ENGINE_GPU, false}, {"cpu", ENGINE_CPU, false},
    {"off", ENGINE_OFF, false},   {NULL, 0, false},
};

static void assign_engine(int engine, void *extra)
{
    if (engine != setting_engine)
        ResetPlanCache();
}

static void define_budget(const char *name, const char *description, int *variable, int max, int unit)
{
    DefineCustomIntVariable(name, description, "0 lets the engine choose.", variable, 0, 0, max, PGC_SIGHUP,
                            unit, NULL, NULL, NULL);
}

void settings_init(void)
{
    DefineCustomEnumVariable("strata.engine", "Where queries on strata tables run.",
                             "auto decides by cost, gpu and cpu push down all they can, and off leaves "
                             "execution to PostgreSQL.",
                             &setting_engine, ENGINE_AUTO, engine_options, PGC_USERSET, GUC_EXPLAIN, NULL,
                             assign_engine, NULL);
    DefineCustomBoolVariable("strata.fallback", "Runs PostgreSQL's own plan when the engine cannot answer.",
                             "Tests turn it off to get an error instead.", &setting_fallback, true,
                             PGC_USERSET, 0, NULL, NULL, NULL);
    DefineCustomBoolVariable("strata.compile", "Compiles a GPU kernel for each shape of pass.",
                             "Otherwise the generic kernel runs all that it can.", &setting_compile, true,
                             PGC_USERSET, GUC_EXPLAIN, NULL, NULL, NULL);
    define_budget("strata.gpu_memory", "The most device memory that the engine uses.", &setting_gpu_memory,
                  INT_MAX, GUC_UNIT_MB);
    define_budget("strata.host_memory", "The most host memory that the engine uses.", &setting_host_memory,
                  INT_MAX, GUC_UNIT_MB);
    define_budget("strata.threads", "The most threads that work on one query.", &setting_threads, MAX_THREADS,
                  0);
    DefineCustomIntVariable("strata.device", "The CUDA device that the engine uses.", NULL,
                            &setting_gpu_device, 0, 0, MAX_GPU_DEVICE, PGC_SIGHUP, 0, NULL, NULL, NULL);
    MarkGUCPrefixReserved("strata");
}
