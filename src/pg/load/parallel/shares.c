/* Work stealing under one spinlock, which a unit's work dwarfs. */
#include "postgres.h"

#include "pg/load/parallel/shares.h"

void shares_init(Shares *shares, uint64 units, double segments)
{
    *shares = (Shares){.least = Max((uint64)((double)units / Max(2 * segments, 1)), 1), .runs[0].end = units};
    SpinLockInit(&shares->mutex);
}

static uint64 units_left(const Shares *shares, int member)
{
    return shares->runs[member].end - shares->runs[member].next;
}

static void steal(Shares *shares, int thief)
{
    int owner = 0;
    for (int member = 1; member < MAX_CREW; member++)
        if (units_left(shares, member) > units_left(shares, owner))
            owner = member;

    uint64 half = (units_left(shares, owner) + 1) / 2, end = shares->runs[owner].end;
    if (half < shares->least)
        return;
    shares->runs[owner].end = shares->runs[thief].next = end - half;
    shares->runs[thief].end = end;
}

bool shares_take(Shares *shares, int member, uint64 *unit)
{
    SpinLockAcquire(&shares->mutex);
    if (units_left(shares, member) == 0)
        steal(shares, member);

    bool found = units_left(shares, member) > 0;
    if (found)
        *unit = shares->runs[member].next++;
    SpinLockRelease(&shares->mutex);
    return found;
}
