/* EXPLAIN for StrataQuery. */
#include "postgres.h"

#include "pg/executor/nodes/sources.h"

#define BYTES_PER_KB 1024

void query_report_add(QueryReport *total, const QueryReport *report)
{
    total->processor = report->processor;
    total->threads = Max(total->threads, report->threads);
    total->kernels_compiled += report->kernels_compiled;
    for (u32 i = 0; i < report->passes && total->passes + i < MAX_REPORTED_PASSES; i++)
        total->first_passes[total->passes + i] = report->first_passes[i];
    total->passes += report->passes;
    total->load_ms += report->load_ms;
    total->compile_ms += report->compile_ms;
    total->copy_ms += report->copy_ms;
    total->run_ms += report->run_ms;
    total->segments += report->segments;
    total->segments_skipped += report->segments_skipped;
    total->chunks_loaded += report->chunks_loaded;
    total->bytes_copied += report->bytes_copied;
    total->bytes_scanned += report->bytes_scanned;
    total->residual_bytes += report->residual_bytes;
    total->bytes_left_on_host += report->bytes_left_on_host;
    total->bytes_spilled += report->bytes_spilled;
    total->bytes_in_files = Max(total->bytes_in_files, report->bytes_in_files);
    total->queued_ms += report->queued_ms;
    total->passes_interpreted += report->passes_interpreted;
    total->waves += report->waves;
    total->partitions += report->partitions;
    total->rows_refined += report->rows_refined;
    total->lookups += report->lookups;
    total->estimated_memory = Max(total->estimated_memory, report->estimated_memory);
    total->peak_memory = Max(total->peak_memory, report->peak_memory);
}

typedef enum ExplainUnit {
    UNIT_COUNT,
    UNIT_BYTES,
    UNIT_MS,
} ExplainUnit;

typedef struct Figure {
    const char *property; /* in structured formats */
    const char *word;     /* in text */
    ExplainUnit unit;
    double value;
} Figure;

/* In text, related figures share a line. */
static void explain_figures(ExplainState *explain, const char *heading, const Figure *figures, int count)
{
    StringInfoData line;
    initStringInfo(&line);
    for (const Figure *figure = figures; figure < figures + count; figure++) {
        if (explain->format != EXPLAIN_FORMAT_TEXT)
            ExplainPropertyFloat(figure->property, NULL, figure->value, figure->unit == UNIT_MS ? 3 : 0,
                                 explain);
        appendStringInfo(&line, "%s%s=", line.len > 0 ? " " : "", figure->word);
        if (figure->unit == UNIT_MS)
            appendStringInfo(&line, "%.3fms", figure->value);
        else if (figure->unit == UNIT_BYTES)
            appendStringInfo(&line, "%llukB", ((u64)figure->value + BYTES_PER_KB - 1) / BYTES_PER_KB);
        else
            appendStringInfo(&line, "%.0f", figure->value);
    }
    if (explain->format == EXPLAIN_FORMAT_TEXT)
        ExplainPropertyText(heading, line.data, explain);
}

static void explain_passes(const QueryReport *report, ExplainState *explain)
{
    ExplainOpenGroup("First Passes", "First Passes", false, explain);
    for (u32 i = 0; i < Min(report->passes, MAX_REPORTED_PASSES); i++) {
        const PassReport *pass = &report->first_passes[i];
        const Figure figures[] = {
            {"Stage", "stage", UNIT_COUNT, pass->stage + 1},
            {"Rows In", "rows in", UNIT_COUNT, (double)pass->rows_in},
            {"Rows Out", "out", UNIT_COUNT, (double)pass->rows_out},
            {"Time", "time", UNIT_MS, pass->ms},
        };
        ExplainOpenGroup("Pass", NULL, true, explain);
        explain_figures(explain, "Pass", figures, lengthof(figures) - !explain->timing);
        ExplainCloseGroup("Pass", NULL, true, explain);
    }
    ExplainCloseGroup("First Passes", "First Passes", false, explain);
}

static void explain_report(const QueryReport *report, ExplainState *explain)
{
    const Figure times[] = {
        {"Queue Time", "queue", UNIT_MS, report->queued_ms},
        {"Load Time", "load", UNIT_MS, report->load_ms},
        {"Compile Time", "compile", UNIT_MS, report->compile_ms},
        {"Copy Time", "copy", UNIT_MS, report->copy_ms},
        {"Run Time", "run", UNIT_MS, report->run_ms},
    };
    const Figure work[] = {
        {"Threads", "threads", UNIT_COUNT, report->threads},
        {"Passes", "passes", UNIT_COUNT, report->passes},
        {"Kernels Compiled", "kernels compiled", UNIT_COUNT, report->kernels_compiled},
        {"Passes Interpreted", "interpreted", UNIT_COUNT, (double)report->passes_interpreted},
        {"Rows Refined", "rows refined", UNIT_COUNT, (double)report->rows_refined},
        {"Lookups", "lookups", UNIT_COUNT, (double)report->lookups},
    };
    const Figure data[] = {
        {"Segments", "segments", UNIT_COUNT, (double)report->segments},
        {"Segments Skipped", "skipped", UNIT_COUNT, (double)report->segments_skipped},
        {"Chunks Loaded", "chunks loaded", UNIT_COUNT, (double)report->chunks_loaded},
        {"Bytes Scanned", "scanned", UNIT_BYTES, (double)report->bytes_scanned},
        {"Residual Bytes", "residuals", UNIT_BYTES, (double)report->residual_bytes},
        {"Bytes Copied", "copied", UNIT_BYTES, (double)report->bytes_copied},
    };
    const Figure memory[] = {
        {"Estimated Memory", "estimated", UNIT_BYTES, (double)report->estimated_memory},
        {"Peak Memory", "peak", UNIT_BYTES, (double)report->peak_memory},
    };
    const Figure overflow[] = {
        {"Bytes Left On Host", "left on host", UNIT_BYTES, (double)report->bytes_left_on_host},
        {"Waves", "waves", UNIT_COUNT, report->waves},
        {"Partitions", "partitions", UNIT_COUNT, report->partitions},
        {"Bytes Spilled", "spilled", UNIT_BYTES, (double)report->bytes_spilled},
        {"Temporary Files", "files", UNIT_BYTES, (double)report->bytes_in_files},
    };
    if (explain->timing)
        explain_figures(explain, "Time", times, lengthof(times));
    explain_figures(explain, "Work", work, lengthof(work));
    explain_figures(explain, "Data", data, lengthof(data));
    explain_figures(explain, "Memory", memory, lengthof(memory));
    bool overflowed = report->bytes_left_on_host || report->waves || report->partitions ||
                      report->bytes_spilled || report->bytes_in_files;
    if (explain->format != EXPLAIN_FORMAT_TEXT || overflowed)
        explain_figures(explain, "Overflow", overflow, lengthof(overflow));
    if (explain->verbose)
        explain_passes(report, explain);
}

static void explain_storing(const Storing *storing, ExplainState *explain)
{
    const Figure figures[] = {
        {"Rows Written", "rows", UNIT_COUNT, (double)storing->rows},
        {"Segments Written", "segments", UNIT_COUNT, (double)storing->segments},
        {"Chunks Packed on GPU", "chunks packed on GPU", UNIT_COUNT, (double)storing->device_chunks},
    };
    explain_figures(explain, "Written", figures, lengthof(figures));
}

static void explain_pipelines(List *lines, ExplainState *explain)
{
    ListCell *cell;
    if (explain->format != EXPLAIN_FORMAT_TEXT) {
        ExplainPropertyList("Pipelines", lines, explain);
        return;
    }
    foreach (cell, lines)
        ExplainPropertyText("Pipeline", lfirst(cell), explain);
}

void query_explain(CustomScanState *node, List *ancestors, ExplainState *explain)
{
    const QueryState *state = (QueryState *)node;
    explain_pipelines(state->plan->explain, explain);
    if (state->answers > 0)
        ExplainPropertyText("Engine", state->report.processor == PROCESSOR_GPU ? "GPU" : "CPU", explain);
    if (state->answers > 0 && sources_are_disclosed(state))
        explain_report(&state->report, explain);
    if (state->storing.segments > 0)
        explain_storing(&state->storing, explain);
    if (state->fallbacks > 0)
        ExplainPropertyText("Fallback", state->fallback_reason, explain);
    if (state->fallbacks > 0 && state->answers > 0)
        ExplainPropertyInteger("Fallback Loops", NULL, state->fallbacks, explain);
}
