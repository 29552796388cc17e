/* The counts lie in files, since a library that is not preloaded has no shared memory. */
#include "postgres.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include "common/hashfn.h"
#include "mb/pg_wchar.h"
#include "miscadmin.h"
#include "storage/fd.h"
#include "utils/backend_status.h"
#include "utils/timestamp.h"

#include "common/protocol/protocol.h"
#include "pg/executor/client/fallback_log.h"

#define FALLBACK_FILE ENGINE_DIRECTORY "/fallbacks"
#define QUERY_FILE ENGINE_DIRECTORY "/query-fallbacks"
#define BUCKET_ENTRIES 8

static FallbackLog lock_and_read(int file)
{
    FallbackLog log;
    if (file >= 0 && flock(file, LOCK_EX) == 0 && pread(file, &log, sizeof log, 0) == sizeof log &&
        log.server_start == PgStartTime)
        return log;
    return (FallbackLog){0};
}

void fallback_log_add(const char *reason)
{
    MakePGDirectory(ENGINE_DIRECTORY);
    int file = BasicOpenFile(FALLBACK_FILE, O_RDWR | O_CREAT);
    if (file < 0)
        return;
    FallbackLog log = {.server_start = PgStartTime, .count = lock_and_read(file).count + 1};
    strlcpy(log.last_reason, reason, sizeof log.last_reason);
    if (pwrite(file, &log, sizeof log, 0) < 0)
        elog(DEBUG1, "could not write file \"%s\": %m", FALLBACK_FILE);
    close(file);
}

FallbackLog fallback_log_read(void)
{
    int file = BasicOpenFile(FALLBACK_FILE, O_RDONLY);
    FallbackLog log = lock_and_read(file);
    if (file >= 0)
        close(file);
    return log;
}

/* The file is a hash table. What an earlier server, or the one that it was copied from, left there counts for
 * nothing. */
typedef struct QueryBucket {
    TimestampTz server_start;
    QueryFallback entries[BUCKET_ENTRIES];
} QueryBucket;

static QueryBucket read_bucket(int file, uint32 number)
{
    QueryBucket bucket;
    if (file >= 0 && pread(file, &bucket, sizeof bucket, (off_t)(number * sizeof bucket)) == sizeof bucket &&
        bucket.server_start == PgStartTime)
        return bucket;
    return (QueryBucket){.server_start = PgStartTime};
}

void query_fallback_add(const char *reason, bool planned, bool disclosed)
{
    Size key_size = offsetof(QueryFallback, last_time);
    QueryFallback added = {GetUserId(), MyDatabaseId, (int64)pgstat_get_my_query_id(), planned, disclosed};
    memcpy(added.reason, reason, pg_mbcliplen(reason, (int)strlen(reason), sizeof added.reason - 1));
    uint32 number =
        hash_bytes((unsigned char *)&added, (int)key_size) % (MAX_QUERY_FALLBACKS / BUCKET_ENTRIES);

    MakePGDirectory(ENGINE_DIRECTORY);
    int file = BasicOpenFile(QUERY_FILE, O_RDWR | O_CREAT);
    if (file < 0)
        return;
    QueryBucket bucket = read_bucket(flock(file, LOCK_EX) == 0 ? file : -1, number);
    QueryFallback *chosen = bucket.entries;
    for (QueryFallback *entry = bucket.entries; entry < bucket.entries + BUCKET_ENTRIES && added.count == 0;
         entry++) {
        added.count = memcmp(entry, &added, key_size) == 0 ? entry->count : 0;
        chosen = added.count > 0 || entry->last_time < chosen->last_time ? entry : chosen;
    }
    added.count++;
    added.last_time = GetCurrentTimestamp();
    *chosen = added;
    if (pwrite(file, &bucket, sizeof bucket, (off_t)(number * sizeof bucket)) < 0)
        elog(DEBUG1, "could not write file \"%s\": %m", QUERY_FILE);
    close(file);
}

void query_fallbacks_read(QueryFallback *entries)
{
    int file = BasicOpenFile(QUERY_FILE, O_RDONLY);
    bool locked = file >= 0 && flock(file, LOCK_SH) == 0;
    for (uint32 number = 0; number < MAX_QUERY_FALLBACKS / BUCKET_ENTRIES; number++) {
        QueryBucket bucket = read_bucket(locked ? file : -1, number);
        memcpy(&entries[(Size)number * BUCKET_ENTRIES], bucket.entries, sizeof bucket.entries);
    }
    if (file >= 0)
        close(file);
}
