/*
 * An index leads to and fro among a table's segments. So those that a reader leaves are set aside, within one
 * budget for the whole backend.
 */
#include "postgres.h"

#include "lib/ilist.h"
#include "miscadmin.h"

#include "pg/table/segment/segment_reader.h"

#define BUDGET_IN_WORK_MEMS 16
#define BUCKETS 1024

typedef struct KeptSegment {
    const SegmentReader *reader;
    OpenSegment *open;
    uint32 bucket;
    Size bytes;
    dlist_node by_bucket;
    dlist_node by_reader;
    dlist_node by_age;
} KeptSegment;

struct SegmentReader {
    TupleDesc descriptor;
    MemoryContext memory;
    KeptSegment *current; /* in no list */
    dlist_head set_aside;
    MemoryContextCallback on_reset;
};

static dlist_head buckets[BUCKETS];
static dlist_head oldest_first = DLIST_STATIC_INIT(oldest_first);
static Size bytes_set_aside;

static KeptSegment *take_back(KeptSegment *kept)
{
    dlist_delete(&kept->by_bucket);
    dlist_delete(&kept->by_reader);
    dlist_delete(&kept->by_age);
    bytes_set_aside -= kept->bytes;
    return kept;
}

static void forget_reader(void *argument)
{
    SegmentReader *reader = argument;
    while (!dlist_is_empty(&reader->set_aside))
        take_back(dlist_head_element(KeptSegment, by_reader, &reader->set_aside));
}

SegmentReader *segment_reader_create(TupleDesc descriptor, MemoryContext parent)
{
    SegmentReader *reader = MemoryContextAlloc(parent, sizeof *reader);
    *reader = (SegmentReader){descriptor, parent, .on_reset = {forget_reader, reader}};
    dlist_init(&reader->set_aside);
    MemoryContextRegisterResetCallback(parent, &reader->on_reset);
    return reader;
}

static void set_aside(SegmentReader *reader, KeptSegment *kept)
{
    kept->bytes = open_segment_bytes(kept->open);
    bytes_set_aside += kept->bytes;
    dlist_push_head(&buckets[kept->bucket], &kept->by_bucket);
    dlist_push_head(&reader->set_aside, &kept->by_reader);
    dlist_push_tail(&oldest_first, &kept->by_age);
    while (bytes_set_aside > (Size)work_mem * 1024 * BUDGET_IN_WORK_MEMS) {
        KeptSegment *oldest = take_back(dlist_head_element(KeptSegment, by_age, &oldest_first));
        open_segment_free(oldest->open);
        pfree(oldest);
    }
}

static uint32 bucket_of(const SegmentEntry *entry)
{
    return entry->id.low % BUCKETS;
}

static KeptSegment *find_or_open(const SegmentReader *reader, Relation relation, const SegmentEntry *entry)
{
    dlist_iter iterator;
    dlist_foreach (iterator, &buckets[bucket_of(entry)]) {
        KeptSegment *kept = dlist_container(KeptSegment, by_bucket, iterator.cur);
        if (kept->reader == reader && open_segment_is(kept->open, relation, entry))
            return take_back(kept);
    }
    OpenSegment *open =
        open_segment_create(reader->descriptor, segment_open(relation, entry), reader->memory);
    KeptSegment *kept = MemoryContextAlloc(reader->memory, sizeof *kept);
    *kept = (KeptSegment){reader, open, bucket_of(entry)};
    return kept;
}

static void leave_current(SegmentReader *reader, Relation relation, const SegmentEntry *entry, bool in_order)
{
    KeptSegment *left = reader->current;
    if (left && in_order) {
        open_segment_replace(left->open, segment_open(relation, entry));
        left->bucket = bucket_of(entry);
        return;
    }
    reader->current = find_or_open(reader, relation, entry);
    if (left)
        set_aside(reader, left);
}

OpenSegment *segment_reader_seek(SegmentReader *reader, Relation relation, const SegmentEntry *entry,
                                 bool in_order)
{
    if (!reader->current || !open_segment_is(reader->current->open, relation, entry))
        leave_current(reader, relation, entry, in_order);
    open_segment_expect_order(reader->current->open, in_order);
    return reader->current->open;
}
