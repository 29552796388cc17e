/* The part of VACUUM whose cost follows what has changed, so that it can run every few thousand rows. */
#include "postgres.h"

#include "common/pg_prng.h"
#include "miscadmin.h"
#include "utils/memutils.h"

#include "pg/table/page/directory.h"
#include "pg/table/page/space.h"
#include "pg/table/page/states.h"
#include "pg/table/vacuum/vacuum.h"

/* Loads of a few thousand rows leave no states, but small segments. */
#define MANY_SEGMENTS 12
/* A sweep walks the whole table, so a larger one is swept only now and then. */
#define ALWAYS_SWEPT_GROUPS 256

/* Beyond one page, which is quickly read, and could take three for a mask if it were folded. */
static uint32 foldable_pages(const GroupPage *page)
{
    uint32 count = 0;
    BlockNumber last = NO_PAGE;
    for (uint32 block = 0; block < GROUP_BLOCKS; block++) {
        count += page->state_pages[block] != NO_PAGE && page->state_pages[block] != last;
        last = page->state_pages[block] != NO_PAGE ? page->state_pages[block] : last;
    }
    return Max(count, 1) - 1;
}

static bool has_changed(Relation relation, uint32 number)
{
    GroupPage page;
    return group_copy(relation, number, &page) &&
           (foldable_pages(&page) > 0 || page.header.segment_count >= MANY_SEGMENTS);
}

uint32 count_foldable_pages(Relation relation)
{
    GroupPage page;
    uint32 groups = header_read(relation).groups, pages = 0;
    for (uint32 number = 0; number < groups; number++) {
        CHECK_FOR_INTERRUPTS();
        pages += group_copy(relation, number, &page) ? foldable_pages(&page) : 0;
    }
    return pages;
}

bool vacuum_changed_group(Relation relation, ChangeWalk *walk)
{
    Assert(upkeep_is_locked(relation));
    uint32 groups = header_read(relation).groups;
    for (; walk->next < groups && !has_changed(relation, walk->next); walk->next++)
        CHECK_FOR_INTERRUPTS();

    bool found = walk->next < groups;
    MemoryContext work = AllocSetContextCreate(CurrentMemoryContext, "strata vacuum", ALLOCSET_DEFAULT_SIZES);
    MemoryContext caller = MemoryContextSwitchTo(work);
    if (found) {
        Vacuum vacuum = vacuum_start(relation, NULL);
        vacuum_group(&vacuum, walk->next);
        walk->next = vacuum.found_disk_full ? groups : walk->next + 1;
        walk->changed++;
    } else if (groups > 0 && pg_prng_uint64_range(&pg_global_prng_state, 0, groups - 1) <
                                 (uint64)ALWAYS_SWEPT_GROUPS * walk->changed) {
        sweep_pages(relation);
    }
    MemoryContextSwitchTo(caller);
    MemoryContextDelete(work);
    return found;
}
