/* Reads every key, since only that shows whether a segment is sorted, and not every type has bounds. */
#include "postgres.h"

#include "access/tableam.h"
#include "executor/executor.h"
#include "miscadmin.h"
#include "utils/datum.h"
#include "utils/memutils.h"

#include "pg/table/order/order_survey.h"
#include "pg/table/page/directory.h"
#include "pg/table/row/visible_group.h"
#include "pg/table/segment/row_sorter.h"

typedef struct Surveyor {
    Relation relation;
    int key_count;
    SortSupport comparators;
    bool *wanted;
    TupleTableSlot *slot;
    MemoryContext memory; /* of the result */
} Surveyor;

/* Segments whose keys lie from `min` to `max`. */
typedef struct Stretch {
    const Surveyor *surveyor;
    NullableDatum *min;
    NullableDatum *max;
    List *spans;
    bool sorted; /* there is only one, and it is */
    bool small;
} Stretch;

static int compare_keys(const Surveyor *surveyor, const NullableDatum *a, const NullableDatum *b)
{
    int order = 0;
    for (int i = 0; i < surveyor->key_count && order == 0; i++)
        order =
            ApplySortComparator(a[i].value, a[i].isnull, b[i].value, b[i].isnull, &surveyor->comparators[i]);
    return order;
}

static void read_keys(const Surveyor *surveyor, const VisibleGroup *group, const GroupRow *row,
                      TupleTableSlot *slot, NullableDatum *keys)
{
    visible_group_store(group, row, surveyor->wanted, true, slot);
    for (int i = 0; i < surveyor->key_count; i++)
        keys[i].value = slot_getattr(slot, surveyor->comparators[i].ssup_attno, &keys[i].isnull);
}

/* Replaces `*kept`, which may be NULL, by a copy in the result's memory. */
static void keep_keys(const Surveyor *surveyor, const NullableDatum *keys, NullableDatum **kept)
{
    MemoryContext caller = MemoryContextSwitchTo(surveyor->memory);
    NullableDatum *copy = *kept ? *kept : palloc(surveyor->key_count * sizeof *copy);
    for (int i = 0; i < surveyor->key_count; i++) {
        Form_pg_attribute attribute =
            TupleDescAttr(RelationGetDescr(surveyor->relation), surveyor->comparators[i].ssup_attno - 1);
        if (*kept && !attribute->attbyval && !copy[i].isnull)
            pfree(DatumGetPointer(copy[i].value));
        copy[i] = (NullableDatum){
            keys[i].isnull ? 0 : datumCopy(keys[i].value, attribute->attbyval, attribute->attlen),
            keys[i].isnull};
    }
    *kept = copy;
    MemoryContextSwitchTo(caller);
}

/* While the rows are sorted, each is the greatest so far, so one comparison tells both. */
static Stretch survey_rows(const Surveyor *surveyor, const VisibleGroup *group, const GroupRow *rows,
                           uint32 count)
{
    Stretch stretch = {.surveyor = surveyor, .sorted = true};
    NullableDatum *keys = palloc(surveyor->key_count * sizeof *keys);
    for (const GroupRow *row = rows; row < rows + count; row++) {
        CHECK_FOR_INTERRUPTS();
        read_keys(surveyor, group, row, surveyor->slot, keys);
        int order = stretch.max ? compare_keys(surveyor, keys, stretch.max) : 1;
        if (order > 0)
            keep_keys(surveyor, keys, &stretch.max);
        if (!stretch.min || (order < 0 && compare_keys(surveyor, keys, stretch.min) < 0))
            keep_keys(surveyor, keys, &stretch.min);
        stretch.sorted &= order >= 0;
    }
    return stretch;
}

static List *survey_group(const Surveyor *surveyor, VisibleGroup *group, List *stretches)
{
    GroupRow *rows = palloc(visible_group_count(group) * sizeof *rows);
    for (uint32 i = 0; i < group->page.header.segment_count; i++) {
        const SegmentEntry *entry = &group->page.segments[i];
        RowSpan span = {group->number, entry->first, entry->first + entry->span};
        uint32 count = visible_group_list(group, span.first, span.end, rows);
        if (count == 0)
            continue;
        Stretch stretch = survey_rows(surveyor, group, rows, count);
        stretch.small =
            count < GROUP_ROWS / 2 &&
            group->page.header.bytes * count / group->page.header.next_offset < GROUP_MAX_BYTES / 2;

        MemoryContext caller = MemoryContextSwitchTo(surveyor->memory);
        stretch.spans = list_make1(memcpy(palloc(sizeof span), &span, sizeof span));
        stretches = lappend(stretches, memcpy(palloc(sizeof stretch), &stretch, sizeof stretch));
        MemoryContextSwitchTo(caller);
    }
    return stretches;
}

static List *survey_segments(const Surveyor *surveyor, Snapshot snapshot)
{
    List *stretches = NIL;
    uint32 groups = header_read(surveyor->relation).groups;
    MemoryContext work = AllocSetContextCreate(CurrentMemoryContext, "strata group", ALLOCSET_DEFAULT_SIZES);
    MemoryContext caller = MemoryContextSwitchTo(work);
    for (uint32 number = 0; number < groups; number++) {
        VisibleGroup *group = visible_group_load(surveyor->relation, number, snapshot, false);
        if (group)
            stretches = survey_group(surveyor, group, stretches);
        MemoryContextReset(work);
    }
    MemoryContextSwitchTo(caller);
    MemoryContextDelete(work);
    return stretches;
}

static int compare_stretches(const ListCell *a, const ListCell *b)
{
    const Stretch *left = lfirst(a), *right = lfirst(b);
    int order = compare_keys(left->surveyor, left->min, right->min);
    return order != 0 ? order : compare_keys(left->surveyor, left->max, right->max);
}

static bool overlap(const Stretch *before, const Stretch *after)
{
    return compare_keys(before->surveyor, after->min, before->max) < 0;
}

/* Rows that move anyway take a small neighbour along. */
static bool are_better_joined(const Stretch *before, const Stretch *after)
{
    return (before->small || !before->sorted) && (after->small || !after->sorted);
}

static List *join_stretches(List *stretches, bool (*belong_together)(const Stretch *, const Stretch *))
{
    List *joined = NIL;
    ListCell *cell;
    foreach (cell, stretches) {
        Stretch *last = joined ? llast(joined) : NULL, *next = lfirst(cell);
        if (!last || !belong_together(last, next)) {
            joined = lappend(joined, next);
            continue;
        }
        last->max = compare_keys(last->surveyor, next->max, last->max) > 0 ? next->max : last->max;
        last->spans = list_concat(last->spans, next->spans);
        last->sorted = false;
    }
    return joined;
}

List *order_survey(Relation relation, const List *order, Snapshot snapshot)
{
    Surveyor surveyor = {.relation = relation,
                         .key_count = list_length(order),
                         .comparators = row_order_comparators(relation, order),
                         .wanted = palloc0(RelationGetNumberOfAttributes(relation) * sizeof(bool)),
                         .slot = table_slot_create(relation, NULL),
                         .memory = CurrentMemoryContext};
    for (int i = 0; i < surveyor.key_count; i++)
        surveyor.wanted[list_nth_int(order, i) - 1] = true;
    List *stretches = survey_segments(&surveyor, snapshot), *unsorted = NIL;
    ExecDropSingleTupleTableSlot(surveyor.slot);

    ListCell *cell;
    list_sort(stretches, compare_stretches);
    foreach (cell, join_stretches(join_stretches(stretches, overlap), are_better_joined))
        if (!((Stretch *)lfirst(cell))->sorted)
            unsorted = lappend(unsorted, ((Stretch *)lfirst(cell))->spans);
    return unsorted;
}
