#include "engine/ops/scan/scan_filters.h"

/* The one operand of `node` that varies, if the node never falls as that operand rises. */
static const Node *rising_operand(const Node *node)
{
    const Node *a = node->args[0], *b = node->args[1];
    bool may_wrap = node->min == I64_MIN && node->max == I64_MAX;
    switch (node->op) {
    case OP_FLOAT_ORDER:
        return a->op == OP_FLOAT8_FROM_CODE || a->op == OP_FLOAT4_FROM_CODE ? a->args[0] : NULL;
    case OP_CELL_END: /* what must hold of either end of a cell must hold of the true code */
    case OP_WIDEN:
    case OP_YEAR:
        return a;
    case OP_LOW_HALF:
        return fits_64(a->min, a->max) ? a : NULL;
    case OP_ADD:
    case OP_WIDE_ADD:
        return may_wrap ? NULL : node_is_constant(b) ? a : node_is_constant(a) ? b : NULL;
    case OP_SUB:
    case OP_WIDE_SUB:
        return !may_wrap && node_is_constant(b) ? a : NULL;
    case OP_MUL:
    case OP_MUL_32:
    case OP_WIDE_MUL:
    case OP_WIDE_SATURATING_MUL:
    case OP_DIV:
    case OP_FLOOR_DIV:
        return node_is_constant(b) && b->min > 0 ? a : NULL;
    default:
        return NULL;
    }
}

static const Node *rising_code(const Node *node)
{
    while (node && node->op != OP_CODE)
        node = rising_operand(node);
    return node;
}

static i128 value_at(const Node *node, i64 code)
{
    if (!node || node_is_constant(node))
        return node ? node->min : 0;
    if (node->op == OP_CODE || node->op == OP_CELL_END)
        return code;
    return op_apply(node->op, value_at(node->args[0], code), value_at(node->args[1], code), 0);
}

/* The least code at which `node` exceeds `threshold`, or one past the greatest. */
static i128 first_code_above(const Node *node, const Node *code, i128 threshold)
{
    i128 low = code->min, high = code->max + 1;
    while (low < high) {
        i128 middle = low + (high - low) / 2;
        if (value_at(node, (i64)middle) > threshold)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

static bool same_range_filter(const ScanFilter *a, const ScanFilter *b)
{
    return a->kind == SCAN_RANGE && b->kind == SCAN_RANGE && a->column == b->column;
}

/* Ranges go first, as they cost least. Bitmaps follow, the most selective first. */
static bool runs_before(const ScanFilter *a, const ScanFilter *b)
{
    return b->kind != SCAN_RANGE && (a->kind == SCAN_RANGE || a->selectivity < b->selectivity);
}

static double range_selectivity(const ScanFilter *filter)
{
    CodeRange range = filter->column->view->range;
    return (double)MAX((i128)filter->high - filter->low + 1, 0) / (double)((i128)range.max - range.min + 1);
}

void pipeline_add_scan_filter(PipelineBinding *binding, ScanFilter filter)
{
    Pass *pass = &binding->pass;
    u32 at = 0;
    while (at < pass->filter_count && !same_range_filter(&pass->filters[at], &filter))
        at++;
    if (at < pass->filter_count) {
        filter.low = MAX(filter.low, pass->filters[at].low);
        filter.high = MIN(filter.high, pass->filters[at].high);
        binding->expected_rows /= MAX(pass->filters[at].selectivity, 1e-18);
    } else {
        PUSH(binding->binder->query, pass->filters, pass->filter_count, filter);
        for (; at > 0 && runs_before(&filter, &pass->filters[at - 1]); at--)
            pass->filters[at] = pass->filters[at - 1];
    }
    if (filter.kind == SCAN_RANGE) {
        filter.selectivity = range_selectivity(&filter);
        pass->yields_nothing |= filter.low > filter.high;
    }
    pass->filters[at] = filter;
    if (filter.kind != SCAN_SUMMARY)
        binding->expected_rows *= filter.selectivity;
}

/* Keeps the rows where min <= node <= max. */
static bool add_range(PipelineBinding *binding, const Node *node, i128 min, i128 max)
{
    const Node *code = rising_code(node);
    if (!code)
        return false;
    i128 low = min == I128_MIN ? code->min : first_code_above(node, code, min - 1);
    i128 high = first_code_above(node, code, max) - 1;
    pipeline_add_scan_filter(binding, low <= high
                                          ? (ScanFilter){SCAN_RANGE, code->column, (i64)low, (i64)high}
                                          : (ScanFilter){SCAN_RANGE, code->column, 1, 0});
    return true;
}

static bool add_comparison(PipelineBinding *binding, const Node *test, bool holds)
{
    const Node *a = test->args[0], *b = test->args[1];
    if (test->op == OP_EQUAL || test->op == OP_WIDE_EQUAL)
        return holds && (node_is_constant(b) ? add_range(binding, a, b->min, b->min)
                                             : node_is_constant(a) && add_range(binding, b, a->min, a->min));
    if (node_is_constant(b))
        return holds ? add_range(binding, a, I128_MIN, b->min - 1) : add_range(binding, a, b->min, I128_MAX);
    return node_is_constant(a) &&
           (holds ? add_range(binding, b, a->min + 1, I128_MAX) : add_range(binding, b, I128_MIN, a->min));
}

static bool add_bitmap(PipelineBinding *binding, const Node *test, double selectivity)
{
    const Node *offset = test->args[1];
    if (offset->op != OP_SUB || offset->args[0]->op != OP_CODE)
        return false;
    pipeline_add_scan_filter(binding,
                             (ScanFilter){SCAN_BITMAP, offset->args[0]->column, (i64)offset->args[1]->min,
                                          .bitmap = test->args[0]->buffer, .size = (u64)test->args[2]->min,
                                          .selectivity = selectivity});
    return true;
}

/* A bare comparison with a code is always joined to that code's NULL test, so rejecting NULLs is right. */
static bool move_to_scan(PipelineBinding *binding, const Node *condition, double selectivity)
{
    bool holds = condition->op != OP_NOT;
    const Node *test = holds ? condition : condition->args[0];
    switch (test->op) {
    case OP_EQUAL:
    case OP_WIDE_EQUAL:
    case OP_LESS:
    case OP_WIDE_LESS:
        return add_comparison(binding, test, holds);
    case OP_CODE:
        return add_range(binding, test, holds, holds);
    case OP_BITMAP_HAS:
        return holds && add_bitmap(binding, test, selectivity);
    case OP_IS_NULL:
        if (test->column->view->reads_bytes)
            return false;
        CodeRange range = test->column->view->range;
        pipeline_add_scan_filter(binding, (ScanFilter){holds ? SCAN_ONLY_NULLS : SCAN_RANGE, test->column,
                                                       range.min, range.max, .selectivity = selectivity});
        return true;
    default:
        return false;
    }
}

ScanColumn *pipeline_scanned_column(const PipelineBinding *binding, const Node *node)
{
    return node->op == OP_CODE && !binding->has_effects ? node->column : NULL;
}

void pipeline_filter(PipelineBinding *binding, Node *condition, double selectivity)
{
    if (node_is_conjunction(condition)) {
        pipeline_filter(binding, condition->args[0], selectivity);
        pipeline_filter(binding, condition->args[1], selectivity);
    } else if (node_is(condition, false) && !binding->has_effects) {
        binding->pass.yields_nothing = true;
        binding->expected_rows = 0;
    } else if (!node_is(condition, true) &&
               (binding->has_effects || !move_to_scan(binding, condition, selectivity))) {
        pass_filter(&binding->pass, condition);
        binding->expected_rows *= selectivity;
    }
}
