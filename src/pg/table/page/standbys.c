/* Looks for the ways in which WAL leaves this server. */
#include "postgres.h"

#include "access/xlog.h"
#include "replication/slot.h"
#include "replication/walsender.h"
#include "replication/walsender_private.h"
#include "storage/proc.h"
#include "storage/procarray.h"

#include "pg/table/page/standbys.h"

/* A logical sender is connected to a database. */
static bool has_physical_sender(void)
{
    for (int i = 0; i < max_wal_senders; i++) {
        WalSnd *sender = &WalSndCtl->walsnds[i];
        SpinLockAcquire(&sender->mutex);
        pid_t pid = sender->pid;
        SpinLockRelease(&sender->mutex);
        const PGPROC *process = BackendPidGetProc(pid);
        if (process && !OidIsValid(process->databaseId))
            return true;
    }
    return false;
}

static bool has_physical_slot(void)
{
    bool found = false;
    LWLockAcquire(ReplicationSlotControlLock, LW_SHARED);
    for (int i = 0; i < max_replication_slots; i++) {
        const ReplicationSlot *slot = &ReplicationSlotCtl->replication_slots[i];
        found |= slot->in_use && SlotIsPhysical(slot);
    }
    LWLockRelease(ReplicationSlotControlLock);
    return found;
}

bool standbys_may_read(Relation relation)
{
    return RelationNeedsWAL(relation) && XLogStandbyInfoActive() &&
           (XLogArchivingActive() || has_physical_sender() || has_physical_slot());
}
