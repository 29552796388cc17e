/*
 * A list is reused when the table's layout is unchanged and the new snapshot treats every possible writer as
 * the old one did. The metapage bounds those writers: none is newer than newest_writer.
 *
 * Otherwise it is made from the lists of the groups. One of those is reused when none of its pages has
 * changed, and both snapshots take all its writers for finished.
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

#include "pg/table/mvcc/visibility.h"
#include "pg/table/page/directory.h"
#include "pg/table/scan/segment_list.h"

/* The tail is cut at fixed row numbers, so that a new row leaves the ids of earlier pieces alone. */
#define TAIL_PIECE_ROWS TILE_ROWS

typedef struct ListKey {
    Id128 table_id;
    uint64 layout_version;
    uint64 newest_writer;
    uint64 first_unseen; /* writers from here on are invisible */
    Id128 running;       /* a digest of the earlier ones that are invisible too */
} ListKey;

typedef struct GroupVersion {
    XLogRecPtr group_page;
    XLogRecPtr state_pages; /* their sum, since they are not read at one moment */
} GroupVersion;

/* Kept only for a group that has state pages or masks. */
typedef struct GroupList {
    SegmentList *list;
    GroupVersion version; /* zeros if only the names of its tail's pieces can be reused */
    TransactionId newest_writer;
} GroupList;

typedef struct RememberedList {
    Oid relid;
    ListKey key;
    SegmentList *list; /* or NULL */
    Id128 table_id;
    uint32 group_count;
    GroupList *groups;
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
    if (list && --list->references == 0)
        MemoryContextDelete(list->memory);
}

/* Until `holder` is reset. */
static void hold_list(SegmentList *list, MemoryContext holder)
{
    MemoryContextCallback *release = MemoryContextAlloc(holder, sizeof *release);
    *release = (MemoryContextCallback){.func = release_list, .arg = list};
    MemoryContextRegisterResetCallback(holder, release);
    list->references++;
}

/* Puts a list that was made in CurrentMemoryContext in place of another. */
static SegmentList *remember_list(SegmentList **place, SegmentList *list)
{
    release_list(*place);
    MemoryContextSetParent(list->memory, TopMemoryContext);
    list->references = 1;
    return *place = list;
}

static void forget_groups(RememberedList *entry)
{
    while (entry->group_count > 0)
        release_list(entry->groups[--entry->group_count].list);
}

static void forget_list(RememberedList *entry)
{
    release_list(entry->list);
    forget_groups(entry);
    if (entry->groups)
        pfree(entry->groups);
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

static void add_stored_segment(SegmentList *list, const VisibleGroup *group, uint32 index)
{
    const SegmentEntry *entry = &group->page.segments[index];
    const u32 *mask = group->segments[index].mask;
    VisibleSegment segment = {.id = entry->id, .rows = entry->rows};
    if (mask) {
        segment.mask = copy_into(list, mask, mask_bytes(entry->rows));
        segment.mask_id = digest_of(mask, mask_bytes(entry->rows));
    }
    add_segment(list, segment, (SegmentSource){.entry = *entry, .group = group->number});
}

static SegmentList *create_list(Id128 version)
{
    MemoryContext memory =
        AllocSetContextCreate(CurrentMemoryContext, "strata segment list", ALLOCSET_SMALL_SIZES);
    SegmentList *list = MemoryContextAllocZero(memory, sizeof *list);
    list->memory = memory;
    list->version = version;
    list->capacity = 8;
    list->segments = MemoryContextAlloc(memory, list->capacity * sizeof *list->segments);
    list->sources = MemoryContextAlloc(memory, list->capacity * sizeof *list->sources);
    return list;
}

const SegmentList *segment_list_select(const SegmentList *whole, const bool *kept)
{
    SegmentList *list = create_list((Id128){0});
    for (uint32 i = 0; i < whole->count; i++)
        if (kept[i])
            add_segment(list, whole->segments[i], whole->sources[i]);
    return list;
}

/* Named by content: row numbers may hold other values in a clone of the database, or after recovery. */
static Id128 name_tail_piece(const VisibleGroup *group, const GroupRow *rows, uint32 count, Id128 table_id)
{
    Id128 id = table_id;
    Size skipped = offsetof(HeapTupleHeaderData, t_ctid);
    for (uint32 i = 0; i < count; i++) {
        HeapTupleData tuple =
            tail_read(group->relation, row_number(group->number, rows[i].offset), group_row_item(&rows[i]));
        tuple.t_data->t_ctid = tuple.t_self;
        id = digest_of_pair(id, digest_of((char *)tuple.t_data + skipped, tuple.t_len - skipped));
        pfree(tuple.t_data);
    }
    return id;
}

/* While a backend lives, a row keeps its values. So a piece with the same rows has the same name. */
static Id128 known_name(const SegmentList *before, const GroupRow *rows, uint32 count)
{
    for (uint32 i = 0; before && i < before->count; i++)
        if (before->sources[i].tail_rows && before->segments[i].rows == count &&
            memcmp(before->sources[i].tail_rows, rows, count * sizeof *rows) == 0)
            return before->segments[i].id;
    return (Id128){0};
}

/* Adds the tail's rows from index `first` on that lie below offset `end`. Returns the index of the next. */
static uint32 add_tail_pieces(SegmentList *list, const VisibleGroup *group, uint32 first, uint32 end,
                              Id128 table_id, const SegmentList *before)
{
    while (first < group->tail_count && group->tail[first].offset < end) {
        const GroupRow *rows = &group->tail[first];
        uint32 count = group_rows_search(rows, group->tail_count - first,
                                         Min((rows->offset / TAIL_PIECE_ROWS + 1) * TAIL_PIECE_ROWS, end));
        Id128 id = known_name(before, rows, count);
        if (id_is_none(id))
            id = name_tail_piece(group, rows, count, table_id);
        add_segment(list, (VisibleSegment){.id = id, .rows = count},
                    (SegmentSource){.group = group->number,
                                    .tail_rows = copy_into(list, rows, count * sizeof *rows)});
        first += count;
    }
    return first;
}

/* In the order of their numbers, as a scan gives them. */
static void add_visible_rows(SegmentList *list, const VisibleGroup *group, Id128 table_id,
                             const SegmentList *before)
{
    uint32 next = 0;
    for (uint32 i = 0; i < group->page.header.segment_count; i++) {
        next = add_tail_pieces(list, group, next, group->page.segments[i].first, table_id, before);
        if (group->segments[i].count > 0)
            add_stored_segment(list, group, i);
    }
    add_tail_pieces(list, group, next, GROUP_ROWS, table_id, before);
}

/* Returns false, with zeros, for a group that is as quickly read anew. A table without WAL gets zeros too. */
static bool read_group_version(Relation relation, uint32 number, GroupVersion *version)
{
    GroupPage page;
    *version = (GroupVersion){0};
    Buffer buffer = group_lock(relation, number, BUFFER_LOCK_SHARE);
    if (!BufferIsValid(buffer))
        return false;
    XLogRecPtr lsn = PageGetLSN(BufferGetPage(buffer)), sum = 0;
    page_copy_bytes(&page, page_body(buffer), page_body_size(buffer));
    UnlockReleaseBuffer(buffer);

    bool has_changes = false;
    BlockNumber last = NO_PAGE;
    for (uint32 i = 0; i < page.header.segment_count; i++)
        has_changes |= page.segments[i].live_mask != NO_PAGE;
    for (const BlockNumber *pointer = page.state_pages; pointer < page.state_pages + GROUP_BLOCKS; pointer++)
        if (*pointer != NO_PAGE && *pointer != last)
            sum += page_lsn(relation, last = *pointer);
    has_changes |= last != NO_PAGE;
    if (has_changes && RelationNeedsWAL(relation))
        *version = (GroupVersion){lsn, sum};
    return has_changes;
}

static bool has_finished(TransactionId writer, Snapshot snapshot)
{
    return TransactionIdPrecedes(writer, snapshot->xmin);
}

/* The version was read first, so a change in between only makes the list seem older than it is. */
static void renew_group_list(GroupList *known, const VisibleGroup *group, Id128 table_id,
                             GroupVersion version, Snapshot snapshot)
{
    SegmentList *list = create_list((Id128){0});
    add_visible_rows(list, group, table_id, known->list);
    remember_list(&known->list, list);
    known->version = has_finished(group->newest_writer, snapshot) ? version : (GroupVersion){0};
    known->newest_writer = group->newest_writer;
}

static void add_group(SegmentList *list, Relation relation, RememberedList *table, uint32 number,
                      Snapshot snapshot)
{
    GroupVersion version;
    GroupList *known = &table->groups[number];
    bool has_changes = read_group_version(relation, number, &version);
    if (version.group_page == 0 || memcmp(&version, &known->version, sizeof version) != 0 ||
        !has_finished(known->newest_writer, snapshot)) {
        const VisibleGroup *group = visible_group_load(relation, number, snapshot, IsolationIsSerializable());
        if (!group || !has_changes) {
            release_list(known->list);
            *known = (GroupList){0};
            if (group)
                add_visible_rows(list, group, table->table_id, NULL);
            return;
        }
        renew_group_list(known, group, table->table_id, version, snapshot);
    }
    hold_list(known->list, list->memory);
    for (uint32 i = 0; i < known->list->count; i++)
        add_segment(list, known->list->segments[i], known->list->sources[i]);
}

static void make_room_for_groups(RememberedList *table, const TableHeader *header)
{
    if (!id_equal(table->table_id, header->table_id))
        forget_groups(table);
    table->table_id = header->table_id;
    if (table->group_count >= header->groups)
        return;
    Size size = header->groups * sizeof(GroupList);
    table->groups =
        table->groups ? repalloc(table->groups, size) : MemoryContextAlloc(TopMemoryContext, size);
    while (table->group_count < header->groups)
        table->groups[table->group_count++] = (GroupList){0};
}

/* It takes no heavyweight lock, so no invalidation removes `table` meanwhile. */
static SegmentList *build_list(Relation relation, RememberedList *table, const TableHeader *header,
                               Snapshot snapshot)
{
    SegmentList *list = create_list(digest_of(&header->table_id, sizeof header->table_id));
    MemoryContext work = AllocSetContextCreate(list->memory, "strata group", ALLOCSET_DEFAULT_SIZES);
    MemoryContext caller = MemoryContextSwitchTo(work);
    make_room_for_groups(table, header);
    for (uint32 number = 0; number < header->groups; number++) {
        add_group(list, relation, table, number, snapshot);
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

const SegmentList *segment_list_get(Relation relation, Snapshot snapshot)
{
    bool found;
    Oid relid = RelationGetRelid(relation);
    TableHeader header = header_read(relation);
    ListKey key = key_of(&header, snapshot);
    RememberedList *table = hash_search(remembered, &relid, HASH_ENTER, &found);
    if (!found)
        *table = (RememberedList){.relid = relid};
    if (!may_share_list(relation, &key, snapshot))
        return build_list(relation, table, &header, snapshot);

    if (!table->list || memcmp(&table->key, &key, sizeof key) != 0) {
        remember_list(&table->list, build_list(relation, table, &header, snapshot));
        table->key = key;
    }
    hold_list(table->list, CurrentMemoryContext);
    return table->list;
}
