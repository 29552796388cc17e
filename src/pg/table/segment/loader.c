/* One loader a table, for the command that last inserted into it. Loaders end with the transaction. */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/relation.h"
#include "access/xact.h"
#include "utils/hsearch.h"
#include "utils/memutils.h"
#include "utils/syscache.h"

#include "pg/table/page/directory.h"
#include "pg/table/segment/loader.h"
#include "pg/table/segment/segment_builder.h"
#include "pg/table/segment/sorted_load.h"

#define ROWS_BEFORE_CLAIMING 128
#define MIN_SEGMENT_BYTES ((Size)64 << 10)

/* Over all tables. Arrays may hold as much again in reserve. */
#define MIN_PENDING_LIMIT ((Size)64 << 20)
#define MAX_PENDING_LIMIT ((Size)256 << 20)
#define PENDING_BYTES_PER_TABLE ((Size)256 << 10)

typedef struct Loader {
    Oid relid;
    SubTransactionId subtransaction;
    RowOrigin origin;
    uint32 tail_rows; /* since the last flush */
    bool wrote_segment;
    bool tail_only;
    bool fills_table; /* in bulk, from empty: however few, its rows are all there is to seal */

    bool sought_order;
    SortedLoad *sorted; /* or NULL */

    SegmentBuilder *builder; /* NULL without a claim */
    TupleDesc descriptor;    /* as it was when the rows came */
    uint32 group;
    uint32 first_offset;
    Size byte_room;
    uint32 flushed_rows; /* a subtransaction may fail in the middle of its parent's flush */
} Loader;

static HTAB *loaders;
static Loader *last_loader;
static Size pending_bytes;
static int claims;
static int sorts;
static bool flushed_for_commit; /* another extension's callback may still insert */

static Loader *find_loader(Oid relid)
{
    if (last_loader && last_loader->relid == relid)
        return last_loader;
    return loaders ? hash_search(loaders, &relid, HASH_FIND, NULL) : NULL;
}

static Loader *add_loader(Oid relid)
{
    if (!loaders) {
        HASHCTL options = {
            .keysize = sizeof(Oid), .entrysize = sizeof(Loader), .hcxt = TopTransactionContext};
        loaders = hash_create("strata loaders", 8, &options, HASH_ELEM | HASH_BLOBS | HASH_CONTEXT);
    }
    Loader *loader = hash_search(loaders, &relid, HASH_ENTER, NULL);
    *loader = (Loader){.relid = relid};
    return loader;
}

static void drop_sorted_rows(Loader *loader)
{
    if (!loader->sorted)
        return;
    sorted_load_free(loader->sorted);
    loader->sorted = NULL;
    loader->sought_order = false;
    sorts--;
}

static void drop_claimed_rows(Loader *loader)
{
    if (!loader->builder)
        return;
    pending_bytes -= Min(pending_bytes, loader->builder->bytes);
    claims--;
    segment_builder_free(loader->builder);
    loader->builder = NULL;
    loader->tail_rows = 0;
}

/* The claim is in WAL before any TID is handed out, so a crash cannot give the numbers to other rows. */
static void claim_group(Loader *loader, Relation relation, TupleDesc descriptor)
{
    Assert(!loader->builder);
    SegmentBuilder *builder = segment_builder_create(descriptor, TopTransactionContext);
    MemoryContext caller = MemoryContextSwitchTo(builder->memory);
    loader->descriptor = CreateTupleDescCopy(descriptor);
    MemoryContextSwitchTo(caller);

    TransactionId xid = GetCurrentTransactionId();
    Buffer buffer = tail_lock_open_group(relation, &loader->group);
    GroupHeader header = *(GroupHeader *)page_body(buffer);
    header.claim_xid = xid;
    header.claim_cid = loader->origin.cmin;
    page_write(relation, buffer, page_body(buffer), &header, sizeof header);
    UnlockReleaseBuffer(buffer);

    loader->first_offset = header.next_offset;
    loader->byte_room = GROUP_MAX_BYTES - header.bytes;
    loader->flushed_rows = 0;
    loader->builder = builder;
    claims++;
}

static void flush_to_tail(Loader *loader, Relation relation)
{
    SegmentBuilder *builder = loader->builder;
    Assert(builder->large_values == NIL);
    MemoryContext caller = MemoryContextSwitchTo(builder->memory);
    tail_insert_claimed(relation, loader->group, loader->descriptor, builder->columns, builder->rows,
                        loader->origin, &loader->flushed_rows);
    MemoryContextSwitchTo(caller);
    header_add_rows(relation, builder->rows);

    TransactionId none = InvalidTransactionId;
    Buffer buffer = group_lock(relation, loader->group, BUFFER_LOCK_EXCLUSIVE);
    page_write(relation, buffer, &((GroupHeader *)page_body(buffer))->claim_xid, &none, sizeof none);
    UnlockReleaseBuffer(buffer);
}

static void flush_claimed_rows(Loader *loader, Relation relation)
{
    const SegmentBuilder *builder = loader->builder;
    if (!builder)
        return;
    Assert(no_page_is_locked());
    bool small = builder->rows < MIN_SEGMENT_ROWS && builder->bytes < MIN_SEGMENT_BYTES;
    if (loader->flushed_rows > 0 || (small && !loader->wrote_segment && !loader->fills_table)) {
        flush_to_tail(loader, relation);
    } else {
        segment_builder_append(loader->builder, relation, loader->group, loader->origin.xmin,
                               loader->origin.cmin);
        loader->wrote_segment = !small;
    }
    drop_claimed_rows(loader);
}

static void drop_rows(Loader *loader)
{
    drop_claimed_rows(loader);
    drop_sorted_rows(loader);
}

static void flush_rows(Loader *loader, Relation relation)
{
    flush_claimed_rows(loader, relation);
    if (loader->sorted)
        sorted_load_write(loader->sorted, relation, NULL, NULL);
    drop_sorted_rows(loader);
}

/* A dropped table keeps its rows in memory, since a rollback to a savepoint may bring it back. */
static void flush_by_oid(Loader *loader)
{
    Relation relation = try_relation_open(loader->relid, NoLock);
    if (relation) {
        flush_rows(loader, relation);
        relation_close(relation, NoLock);
    }
}

/* Flushes the loaders of `command`, or of all if it is InvalidCommandId, that hold at least `bytes`. */
static void flush_matching(CommandId command, Size bytes)
{
    if (claims + sorts == 0)
        return;
    HASH_SEQ_STATUS status;
    hash_seq_init(&status, loaders);
    for (Loader *loader; (loader = hash_seq_search(&status));)
        if (((loader->builder && loader->builder->bytes >= bytes) || (loader->sorted && bytes == 0)) &&
            (command == InvalidCommandId || command == loader->origin.cmin))
            flush_by_oid(loader);
}

void loader_flush_all(void)
{
    flush_matching(InvalidCommandId, 0);
}

void loader_flush_command(CommandId command)
{
    flush_matching(command, 0);
}

void loader_flush(Relation relation)
{
    Loader *loader = claims + sorts > 0 ? find_loader(RelationGetRelid(relation)) : NULL;
    if (loader)
        flush_rows(loader, relation);
}

void loader_discard(Relation relation)
{
    Loader *loader = find_loader(RelationGetRelid(relation));
    if (loader)
        drop_rows(loader);
}

uint64 loader_pending_rows(Relation relation)
{
    const Loader *loader = find_loader(RelationGetRelid(relation));
    return (loader && loader->builder ? loader->builder->rows : 0) +
           (loader && loader->sorted ? sorted_load_rows(loader->sorted) : 0);
}

bool loader_holds(Relation relation, RowNumber number)
{
    const Loader *loader = find_loader(RelationGetRelid(relation));
    return loader && loader->builder && loader->group == row_group(number);
}

static Loader *loader_for(Relation relation, RowOrigin origin)
{
    Loader *loader = find_loader(RelationGetRelid(relation));
    if (!loader)
        loader = add_loader(RelationGetRelid(relation));
    if (loader->origin.cmin != origin.cmin || loader->origin.xmin != origin.xmin ||
        loader->subtransaction != GetCurrentSubTransactionId()) {
        flush_rows(loader, relation);
        *loader = (Loader){
            .relid = loader->relid, .subtransaction = GetCurrentSubTransactionId(), .origin = origin};
    }
    if (loader->builder && loader->flushed_rows > 0)
        flush_rows(loader, relation);
    return last_loader = loader;
}

/* A load into hundreds of partitions gets more, or its segments would be tiny. */
static Size pending_limit(void)
{
    Size tables = hash_get_num_entries(loaders);
    return Min(Max(tables * PENDING_BYTES_PER_TABLE, MIN_PENDING_LIMIT), MAX_PENDING_LIMIT);
}

static RowNumber buffer_row(Loader *loader, Relation relation, TupleTableSlot *slot)
{
    SegmentBuilder *builder = loader->builder;
    uint32 offset = loader->first_offset + builder->rows;
    RowNumber number = row_number(loader->group, offset);
    Size bytes_before = builder->bytes;
    segment_builder_add(builder, offset, slot);
    pending_bytes += builder->bytes - bytes_before;

    if (offset + 1 == GROUP_ROWS || builder->bytes >= loader->byte_room)
        flush_claimed_rows(loader, relation);
    else if (pending_bytes > MIN_PENDING_LIMIT && pending_bytes > pending_limit())
        flush_matching(InvalidCommandId, pending_bytes / claims);
    return number;
}

/* Another backend's exclusion check needs a row's values, and a deferred one must not wait for them. */
static bool has_exclusion_constraint(Relation relation)
{
    bool found = false;
    List *indexes = RelationGetIndexList(relation);
    for (int i = 0; i < list_length(indexes) && !found; i++) {
        HeapTuple index = SearchSysCache1(INDEXRELID, ObjectIdGetDatum(list_nth_oid(indexes, i)));
        if (!index)
            continue;
        found = ((Form_pg_index)GETSTRUCT(index))->indisexclusion;
        ReleaseSysCache(index);
    }
    list_free(indexes);
    return found;
}

/* A table's first statement is taken for large, so that no tail is left if it is. */
static bool looks_large(const Loader *loader, Relation relation, bool bulk)
{
    return bulk || loader->wrote_segment || loader->tail_rows >= ROWS_BEFORE_CLAIMING ||
           header_read(relation).groups == 0;
}

static bool goes_to_tail(Loader *loader, Relation relation, bool bulk)
{
    if (!looks_large(loader, relation, bulk))
        return true;
    loader->tail_only = loader->tail_only || flushed_for_commit || has_exclusion_constraint(relation);
    return loader->tail_only;
}

static bool is_sorting(Loader *loader, Relation relation, bool bulk)
{
    if (!loader->sought_order && !flushed_for_commit && looks_large(loader, relation, bulk)) {
        header_note_writer(relation, GetTopFullTransactionId());
        MemoryContext caller = MemoryContextSwitchTo(TopTransactionContext);
        loader->sorted = sorted_load_begin(relation, loader->origin, TopTransactionResourceOwner, sorts);
        MemoryContextSwitchTo(caller);
        loader->sought_order = true;
        sorts += loader->sorted != NULL;
    }
    return loader->sorted;
}

RowNumber loader_insert(Relation relation, TupleTableSlot *slot, RowOrigin origin, LoadHints hints,
                        bool *in_tail)
{
    Assert(no_page_is_locked());
    Assert(origin.speculative_token == 0);
    *in_tail = false;
    Loader *loader = loader_for(relation, origin);
    if (hints.may_sort && is_sorting(loader, relation, hints.bulk)) {
        sorted_load_add(loader->sorted, relation, slot, sorted_load_rows(loader->sorted));
        return NO_ROW;
    }
    if (!loader->builder) {
        header_note_writer(relation, GetTopFullTransactionId());
        if (goes_to_tail(loader, relation, hints.bulk)) {
            loader->tail_rows++;
            *in_tail = true;
            slot_getallattrs(slot);
            return tail_insert(relation, slot->tts_tupleDescriptor, slot->tts_values, slot->tts_isnull,
                               origin);
        }
        claim_group(loader, relation, slot->tts_tupleDescriptor);
        loader->fills_table = hints.bulk && loader->group == 0 && loader->first_offset == 0;
    }
    return buffer_row(loader, relation, slot);
}

/* Subtransaction ids rise, so those from `first` on are its own and its children's. */
static void drop_all_rows(SubTransactionId first)
{
    if (claims + sorts == 0)
        return;
    HASH_SEQ_STATUS status;
    hash_seq_init(&status, loaders);
    for (Loader *loader; (loader = hash_seq_search(&status));)
        if (loader->subtransaction >= first)
            drop_rows(loader);
}

static void end_transaction(XactEvent event, void *unused)
{
    flushed_for_commit = event == XACT_EVENT_PRE_COMMIT || event == XACT_EVENT_PRE_PREPARE;
    if (flushed_for_commit) {
        loader_flush_all();
        drop_all_rows(InvalidSubTransactionId);
        return;
    }
    loaders = NULL;
    last_loader = NULL;
    pending_bytes = 0;
    claims = sorts = 0;
}

static void end_subtransaction(SubXactEvent event, SubTransactionId id, SubTransactionId parent, void *unused)
{
    if (event == SUBXACT_EVENT_ABORT_SUB)
        drop_all_rows(id);
}

void loader_init_module(void)
{
    RegisterXactCallback(end_transaction, NULL);
    RegisterSubXactCallback(end_subtransaction, NULL);
}
