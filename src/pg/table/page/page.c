/* Checked page reads, and page edits that are logged as generic WAL records. */
#include "postgres.h"

#include "access/xact.h"
#include "access/xlog.h"
#include "access/xloginsert.h"
#include "miscadmin.h"
#include "storage/buf_internals.h"

#include "common/plane/checksum.h"
#include "pg/table/page/page.h"

#define VERIFIED_SLOTS 256

/* Spares a transaction from summing the same page for each of its rows. */
typedef struct VerifiedPage {
    Buffer buffer;
    uint32 checksum;
    uint64 transaction;
} VerifiedPage;

/* GenericXLogFinish() would find the changed ranges by comparing whole pages, which costs more than all the
 * rest of a row's update. Its record is a list of (uint16 offset, uint16 length, bytes). */
typedef struct EditedPage {
    Buffer buffer;
    bool whole;
    bool grown;
    Size delta_size;
    char delta[BLCKSZ];
} EditedPage;

static VerifiedPage verified[VERIFIED_SLOTS];
static uint64 transactions_seen = 1;

static struct {
    bool logged;
    int count;
    EditedPage pages[MAX_GENERIC_XLOG_PAGES];
} edit;

static void forget_verified_pages(XactEvent event, void *unused)
{
    transactions_seen++;
}

void page_init_module(void)
{
    RegisterXactCallback(forget_verified_pages, NULL);
}

void report_damage(Relation relation, const char *detail, ...)
{
    char text[256];
    va_list arguments;
    va_start(arguments, detail);
    vsnprintf(text, sizeof text, detail, arguments);
    va_end(arguments);
    ereport(ERROR, errcode(ERRCODE_DATA_CORRUPTED),
            errmsg("strata table \"%s\" is damaged", RelationGetRelationName(relation)),
            errdetail_internal("%s.", text), errhint("Restore the table from a backup."), errtable(relation));
}

static PageStamp *stamp_of(Buffer buffer)
{
    return &((PageHead *)BufferGetPage(buffer))->stamp;
}

static bool has_valid_header(const char *page)
{
    const PageHeaderData *header = (const PageHeaderData *)page;
    return header->pd_lower >= PAGE_BODY_START && header->pd_lower <= BLCKSZ && header->pd_upper == BLCKSZ;
}

static uint32 checksum_of(Buffer buffer)
{
    const PageStamp *stamp = stamp_of(buffer);
    u64 seed = stamp->owner ^ (uint64)stamp->kind << 56;
    return (uint32)checksum_bytes(page_body(buffer), page_body_size(buffer), seed) ^
           BufferGetBlockNumber(buffer);
}

static VerifiedPage *verified_slot(Buffer buffer)
{
    return &verified[(uint32)buffer % VERIFIED_SLOTS];
}

static void remember_verified(Buffer buffer)
{
    *verified_slot(buffer) = (VerifiedPage){buffer, stamp_of(buffer)->checksum, transactions_seen};
}

static bool checksum_matches(Buffer buffer)
{
    const VerifiedPage *known = verified_slot(buffer);
    uint32 stored = stamp_of(buffer)->checksum;
    if (known->buffer == buffer && known->checksum == stored && known->transaction == transactions_seen)
        return true;
    if (checksum_of(buffer) != stored)
        return false;
    remember_verified(buffer);
    return true;
}

static void check_version(Relation relation, const TableHeader *header)
{
    if (header->magic == STORAGE_MAGIC &&
        (header->version < OLDEST_STORAGE_VERSION || header->version > STORAGE_VERSION) &&
        (header->version ^ header->inverted_version) == PG_UINT16_MAX)
        ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
                errmsg("strata table \"%s\" has format version %d, but this release reads versions %d to %d",
                       RelationGetRelationName(relation), header->version, OLDEST_STORAGE_VERSION,
                       STORAGE_VERSION),
                errhint("Install the release of strata that wrote the table, or a later one."));
}

static void check_page(Relation relation, Buffer buffer, PageKind kind, uint64 owner)
{
    if (kind == PAGE_META)
        check_version(relation, page_body(buffer));
    if (!has_valid_header(BufferGetPage(buffer)))
        report_damage(relation, "Block %u has an invalid header", BufferGetBlockNumber(buffer));
    if (!checksum_matches(buffer))
        report_damage(relation, "Block %u fails its checksum", BufferGetBlockNumber(buffer));
    bool shared = kind == PAGE_STATES && page_kind(buffer) == PAGE_SHARED_STATES;
    if (shared ? stamp_of(buffer)->owner != owner / GROUP_BLOCKS
               : page_kind(buffer) != kind || stamp_of(buffer)->owner != owner)
        report_damage(relation, "Block %u belongs to something else", BufferGetBlockNumber(buffer));
}

#ifdef USE_ASSERT_CHECKING
static Buffer last_locked[PAGE_KINDS]; /* by kind; it may hold any other page by now */

static LWLock *content_lock(Buffer buffer)
{
    return BufferDescriptorGetContentLock(GetBufferDescriptor(buffer - 1));
}

bool page_is_locked_exclusively(Buffer buffer)
{
    return BufferIsValid(buffer) &&
           (BufferIsLocal(buffer) || LWLockHeldByMeInMode(content_lock(buffer), LW_EXCLUSIVE));
}

static int lock_rank(PageKind kind)
{
    static const PageKind order[] = {PAGE_META,   PAGE_DIRECTORY, PAGE_GROUP,
                                     PAGE_STATES, PAGE_TAIL,      PAGE_SPACE};
    int rank = 0;
    kind = kind == PAGE_SHARED_STATES ? PAGE_STATES : kind;
    while (rank < (int)lengthof(order) && order[rank] != kind)
        rank++;
    return rank;
}

static bool keeps_lock_order(PageKind next)
{
    for (PageKind kind = PAGE_META; kind < lengthof(last_locked); kind++) {
        Buffer buffer = last_locked[kind];
        if (lock_rank(kind) > lock_rank(next) && buffer > InvalidBuffer &&
            LWLockHeldByMe(content_lock(buffer)) &&
            (page_kind(buffer) == kind || (kind == PAGE_STATES && page_kind(buffer) == PAGE_SHARED_STATES)))
            return false;
    }
    return true;
}
#endif

static void name_table(void *relation)
{
    errcontext("reading strata table \"%s\"", RelationGetRelationName((Relation)relation));
}

static Buffer read_and_lock(Relation relation, BlockNumber block, int mode, BufferAccessStrategy strategy)
{
    ErrorContextCallback context = {.previous = error_context_stack, .callback = name_table, .arg = relation};
    error_context_stack = &context;
    Buffer buffer = ReadBufferExtended(relation, MAIN_FORKNUM, block, RBM_NORMAL, strategy);
    error_context_stack = context.previous;
    LockBuffer(buffer, mode);
    return buffer;
}

Buffer page_lock_with(Relation relation, BlockNumber block, PageKind kind, uint64 owner, int mode,
                      BufferAccessStrategy strategy)
{
    Assert(CritSectionCount == 0);
    Assert(keeps_lock_order(kind));
    Buffer buffer = read_and_lock(relation, block, mode, strategy);
    check_page(relation, buffer, kind, owner);
#ifdef USE_ASSERT_CHECKING
    last_locked[kind] = buffer;
#endif
    return buffer;
}

Buffer page_lock(Relation relation, BlockNumber block, PageKind kind, uint64 owner, int mode)
{
    return page_lock_with(relation, block, kind, owner, mode, NULL);
}

XLogRecPtr page_lsn(Relation relation, BlockNumber block)
{
    Buffer buffer = read_and_lock(relation, block, BUFFER_LOCK_SHARE, NULL);
    XLogRecPtr lsn = PageGetLSN(BufferGetPage(buffer));
    UnlockReleaseBuffer(buffer);
    return lsn;
}

Buffer page_lock_new(Relation relation, BlockNumber block, BufferAccessStrategy strategy)
{
    Assert(block != META_BLOCK);
    Buffer buffer = ReadBufferExtended(relation, MAIN_FORKNUM, block, RBM_ZERO_AND_LOCK, strategy);
#ifdef USE_ASSERT_CHECKING
    /* A page that was still in shared buffers shows its former kind, and nobody can be waiting for it. */
    for (PageKind kind = PAGE_META; kind < lengthof(last_locked); kind++)
        last_locked[kind] = last_locked[kind] == buffer ? InvalidBuffer : last_locked[kind];
#endif
    return buffer;
}

void edit_begin(Relation relation)
{
    Assert(CritSectionCount == 0 && !RecoveryInProgress());
    edit.logged = RelationNeedsWAL(relation);
    edit.count = 0;
    START_CRIT_SECTION();
}

static EditedPage *edited_page(Buffer buffer)
{
    Assert(CritSectionCount > 0 && page_is_locked_exclusively(buffer));
    for (int i = 0; i < edit.count; i++)
        if (edit.pages[i].buffer == buffer)
            return &edit.pages[i];
    Assert(edit.count < MAX_GENERIC_XLOG_PAGES);
    EditedPage *page = &edit.pages[edit.count++];
    page->buffer = buffer;
    page->whole = page->grown = false;
    page->delta_size = 0;
    return page;
}

#define RANGE_HEAD_BYTES (2 * sizeof(uint16))

static void note_range(EditedPage *page, Size start, const void *bytes, Size size)
{
    uint16 range[2] = {start, size};
    if (page->delta_size + sizeof range + size > sizeof page->delta)
        page->whole = true;
    if (page->whole || !edit.logged)
        return;
    memcpy(page->delta + page->delta_size, range, sizeof range);
    memcpy(page->delta + page->delta_size + sizeof range, bytes, size);
    page->delta_size += sizeof range + size;
}

/* Leaves out the bytes that stay as they are, where that saves more than another range costs. */
static void note_differences(EditedPage *page, Size start, const char *new, Size size)
{
    const char *old = BufferGetPage(page->buffer) + start;
    for (Size at = 0; at < size && edit.logged && !page->whole; at++) {
        if (old[at] == new[at])
            continue;
        Size first = at, end = at + 1;
        for (at++; at < size && at <= end + RANGE_HEAD_BYTES; at++)
            end = old[at] == new[at] ? end : at + 1;
        note_range(page, start + first, new + first, end - first);
        at--;
    }
}

void edit_format(Buffer buffer, PageKind kind, uint64 owner, Size zeroed_size)
{
    PageInit(BufferGetPage(buffer), BLCKSZ, 0);
    ((PageHeader)BufferGetPage(buffer))->pd_lower = PAGE_BODY_START;
    *stamp_of(buffer) = (PageStamp){.kind = kind, .owner = owner};
    edited_page(buffer)->whole = true;
    edit_grow(buffer, zeroed_size);
}

/* Redo keeps what lies past the body zero, so the new bytes need no WAL. */
void edit_grow(Buffer buffer, Size body_size)
{
    Assert(body_size <= PAGE_BODY_SIZE);
    Size present = page_body_size(buffer);
    EditedPage *page = edited_page(buffer);
    if (body_size <= present)
        return;
    if (!page->whole)
        memset((char *)page_body(buffer) + present, 0, body_size - present);
    ((PageHeader)BufferGetPage(buffer))->pd_lower = PAGE_BODY_START + body_size;
    page->grown = true;
}

void edit_write(Buffer buffer, void *target, const void *source, Size size)
{
    Size start = (char *)target - BufferGetPage(buffer);
    Assert(start >= PAGE_BODY_START && start + size <= BLCKSZ);
    edit_grow(buffer, start + size - PAGE_BODY_START);
    note_differences(edited_page(buffer), start, source, size);
    memcpy(target, source, size);
}

static void log_edit(void)
{
    XLogBeginInsert();
    for (int i = 0; i < edit.count; i++) {
        EditedPage *page = &edit.pages[i];
        XLogRegisterBuffer(i, page->buffer, REGBUF_STANDARD | (page->whole ? REGBUF_FORCE_IMAGE : 0));
        if (!page->whole)
            XLogRegisterBufData(i, page->delta, (int)page->delta_size);
    }
    XLogRecPtr position = XLogInsert(RM_GENERIC_ID, 0);
    for (int i = 0; i < edit.count; i++)
        PageSetLSN(BufferGetPage(edit.pages[i].buffer), position);
}

void edit_finish(void)
{
    Assert(edit.count > 0);
    for (int i = 0; i < edit.count; i++) {
        EditedPage *page = &edit.pages[i];
        Assert(i == 0 ||
               lock_rank(stamp_of(page[-1].buffer)->kind) <= lock_rank(stamp_of(page->buffer)->kind));
        stamp_of(page->buffer)->checksum = checksum_of(page->buffer);
        remember_verified(page->buffer);
        if (page->grown)
            note_range(page, offsetof(PageHeaderData, pd_lower),
                       &((PageHeader)BufferGetPage(page->buffer))->pd_lower, sizeof(LocationIndex));
        note_range(page, offsetof(PageHead, stamp.checksum), &stamp_of(page->buffer)->checksum,
                   sizeof(uint32));
        MarkBufferDirty(page->buffer);
    }
    if (edit.logged)
        log_edit();
    END_CRIT_SECTION();
}

void page_write(Relation relation, Buffer buffer, void *target, const void *source, Size size)
{
    edit_begin(relation);
    edit_write(buffer, target, source, size);
    edit_finish();
}

/* Generic records raise no conflicts. This btree record does nothing else, and touches no page. */
void page_log_conflict(Relation relation, FullTransactionId horizon)
{
    Assert(CritSectionCount == 0);
    if (!RelationNeedsWAL(relation) || !XLogStandbyInfoActive())
        return;
    xl_btree_reuse_page record;
    fill_reuse_record(&record, relation, horizon);
    XLogBeginInsert();
    XLogRegisterData((char *)&record, SizeOfBtreeReusePage);
    XLogInsert(RM_BTREE_ID, XLOG_BTREE_REUSE_PAGE);
}
