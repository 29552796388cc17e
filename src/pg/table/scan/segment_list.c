/*
 * A list is reused when the table's layout is unchanged and the new snapshot treats every possible writer as
 * the old one did. The metapage bounds those writers: none is newer than newest_writer.
 */
#include "postgres.h"

#include <xxhash.h>

#include "access/htup_details.h"
#include "access/xact.h"
#include "storage/predicate.h"
#include "utils/hsearch.h"
#include "utils/inval.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"

#include "pg/table/page/directory.h"
#include "pg/table/scan/segment_list.h"
#include "pg/table/mvcc/visibility.h"

/* The tail is cut at fixed row numbers, so that a new row leaves the ids of earlier pieces alone. */
#define TAIL_PIECE_ROWS (16 * TILE_ROWS)

typedef struct ListKey {
    Id128 table_id;
    uint64 layout_version;
    uint64 newest_writer;
    uint64 first_unseen; /* writers from here on are invisible */
    Id128 running;       /* a digest of the earlier ones that are invisible too */
} ListKey;

typedef struct RememberedList {
    Oid relid;
    ListKey key;
    SegmentList *list;
} RememberedList;

static HTAB *remembered;

static Id128 digest_of(const void *bytes, Size size)
{
    XXH128_hash_t hash = XXH3_128bits(bytes, size);
    return (Id128){hash.low64, hash.high64};
}

static Id128 digest_of_pair(Id128 first, Id128 second)
{
    Id128 pair[] = {first, second};
    return digest_of(pair, sizeof pair);
}

static void release_list(void *argument)
{
    SegmentList *list = argument;
    if (--list->references == 0)
        MemoryContextDelete(list->memory);
}

static void forget_list(RememberedList *entry)
{
    release_list(entry->list);
    hash_search(remembered, &entry->relid, HASH_REMOVE, NULL);
}

/* Only to free memory: the key alone decides whether a list is valid. */
static void forget_table(Datum unused, Oid relid)
{
    RememberedList *entry;
    if (OidIsValid(relid)) {
        if ((entry = hash_search(remembered, &relid, HASH_FIND, NULL)))
            forget_list(entry);
        return;
    }
    HASH_SEQ_STATUS status;
    hash_seq_init(&status, remembered);
    while ((entry = hash_seq_search(&status)))
        forget_list(entry);
}

void segment_list_init_module(void)
{
    HASHCTL options = {.keysize = sizeof(Oid), .entrysize = sizeof(RememberedList)};
    remembered = hash_create("strata segment lists", 16, &options, HASH_ELEM | HASH_BLOBS);
    CacheRegisterRelcacheCallback(forget_table, 0);
}

static void *copy_into(SegmentList *list, const void *bytes, Size size)
{
    return memcpy(MemoryContextAlloc(list->memory, size), bytes, size);
}

static void add_segment(SegmentList *list, VisibleSegment segment, SegmentSource source)
{
    if (list->count == list->capacity) {
        list->capacity *= 2;
        list->segments = repalloc(list->segments, list->capacity * sizeof segment);
        list->sources = repalloc(list->sources, list->capacity * sizeof source);
    }
    list->segments[list->count] = segment;
    list->sources[list->count++] = source;
    list->version = digest_of_pair(list->version, digest_of_pair(segment.id, segment.mask_id));
}

static void add_stored_segment(SegmentList *list, const SegmentEntry *entry, const u32 *mask)
{
    VisibleSegment segment = {.id = entry->id, .rows = entry->rows};
    if (mask) {
        segment.mask = copy_into(list, mask, mask_bytes(entry->rows));
        segment.mask_id = digest_of(mask, mask_bytes(entry->rows));
    }
    add_segment(list, segment, (SegmentSource){.entry = *entry});
}

/* Named by content: row numbers may hold other values in a clone of the database, or after recovery. */
static void add_tail_piece(SegmentList *list, const VisibleGroup *group, const GroupRow *rows, uint32 count,
                           Id128 table_id)
{
    Id128 id = table_id;
    Size skipped = offsetof(HeapTupleHeaderData, t_infomask2);
    for (uint32 i = 0; i < count; i++) {
        HeapTupleData tuple =
            tail_read(group->relation, row_number(group->number, rows[i].offset), group_row_item(&rows[i]));
        id = digest_of_pair(id, digest_of((char *)tuple.t_data + skipped, tuple.t_len - skipped));
        pfree(tuple.t_data);
    }
    add_segment(
        list, (VisibleSegment){.id = id, .rows = count},
        (SegmentSource){.group = group->number, .tail_rows = copy_into(list, rows, count * sizeof *rows)});
}

static void add_group(SegmentList *list, const VisibleGroup *group, Id128 table_id)
{
    for (uint32 i = 0; i < group->page.header.segment_count; i++)
        if (group->segments[i].count > 0)
            add_stored_segment(list, &group->page.segments[i], group->segments[i].mask);
    for (uint32 first = 0, end; first < group->tail_count; first = end) {
        uint32 piece = group->tail[first].offset / TAIL_PIECE_ROWS;
        end = group_rows_search(group->tail, group->tail_count, (piece + 1) * TAIL_PIECE_ROWS);
        add_tail_piece(list, group, &group->tail[first], end - first, table_id);
    }
}

static SegmentList *build_list(Relation relation, const TableHeader *header, Snapshot snapshot)
{
    MemoryContext memory =
        AllocSetContextCreate(CurrentMemoryContext, "strata segment list", ALLOCSET_SMALL_SIZES);
    MemoryContext work = AllocSetContextCreate(memory, "strata group", ALLOCSET_DEFAULT_SIZES);
    SegmentList *list = MemoryContextAllocZero(memory, sizeof *list);
    list->memory = memory;
    list->version = digest_of(&header->table_id, sizeof header->table_id);
    list->capacity = 8;
    list->segments = MemoryContextAlloc(memory, list->capacity * sizeof *list->segments);
    list->sources = MemoryContextAlloc(memory, list->capacity * sizeof *list->sources);

    MemoryContext caller = MemoryContextSwitchTo(work);
    for (uint32 number = 0; number < header->groups; number++) {
        VisibleGroup *group = visible_group_load(relation, number, snapshot, IsolationIsSerializable());
        if (group)
            add_group(list, group, header->table_id);
        MemoryContextReset(work);
    }
    MemoryContextSwitchTo(caller);
    MemoryContextDelete(work);
    return list;
}

/* A standby's snapshot keeps top-level transactions among the subtransactions. */
static ListKey key_of(const TableHeader *header, Snapshot snapshot)
{
    uint64 newest = U64FromFullTransactionId(header->newest_writer);
    uint64 end = U64FromFullTransactionId(xact_widen(snapshot->xmax));
    ListKey key = {.table_id = header->table_id,
                   .layout_version = header->layout_version,
                   .newest_writer = newest,
                   .first_unseen = Min(end, newest + 1)};
    const TransactionId *running = snapshot->takenDuringRecovery ? snapshot->subxip : snapshot->xip;
    int count = snapshot->takenDuringRecovery ? snapshot->subxcnt : (int)snapshot->xcnt;
    for (int i = 0; i < count; i++) {
        uint64 xid = end - (snapshot->xmax - running[i]);
        if (xid > newest)
            continue;
        Id128 digest = digest_of(&xid, sizeof xid);
        key.running = (Id128){key.running.low + digest.low, key.running.high + digest.high};
    }
    return key;
}

static bool may_share_list(Relation relation, const ListKey *key, Snapshot snapshot)
{
    FullTransactionId own = GetTopFullTransactionIdIfAny();
    if (snapshot->snapshot_type != SNAPSHOT_MVCC ||
        (FullTransactionIdIsValid(own) && U64FromFullTransactionId(own) <= key->newest_writer))
        return false;
    /* SERIALIZABLE must meet the rows of any writer that it does not see. */
    return (key->first_unseen > key->newest_writer && id_is_none(key->running)) ||
           !CheckForSerializableConflictOutNeeded(relation, snapshot);
}

static SegmentList *remember_list(Oid relid, const ListKey *key, SegmentList *list)
{
    bool found;
    RememberedList *entry = hash_search(remembered, &relid, HASH_ENTER, &found);
    if (found)
        release_list(entry->list);
    MemoryContextSetParent(list->memory, TopMemoryContext);
    list->references = 1;
    entry->key = *key;
    return entry->list = list;
}

const SegmentList *segment_list_get(Relation relation, Snapshot snapshot)
{
    Oid relid = RelationGetRelid(relation);
    TableHeader header = header_read(relation);
    ListKey key = key_of(&header, snapshot);
    if (!may_share_list(relation, &key, snapshot))
        return build_list(relation, &header, snapshot);

    MemoryContextCallback *release = palloc(sizeof *release);
    const RememberedList *entry = hash_search(remembered, &relid, HASH_FIND, NULL);
    SegmentList *list = entry && memcmp(&entry->key, &key, sizeof key) == 0
                            ? entry->list
                            : remember_list(relid, &key, build_list(relation, &header, snapshot));
    list->references++;
    *release = (MemoryContextCallback){.func = release_list, .arg = list};
    MemoryContextRegisterResetCallback(CurrentMemoryContext, release);
    return list;
}
