/* The count lies in a file, since a library that is not preloaded has no shared memory. */
#include "postgres.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include "storage/fd.h"

#include "pg/executor/nodes/fallback_log.h"
#include "common/protocol/protocol.h"

#define FALLBACK_FILE ENGINE_DIRECTORY "/fallbacks"

static FallbackLog lock_and_read(int file)
{
    FallbackLog log;
    if (file >= 0 && flock(file, LOCK_EX) == 0 && pread(file, &log, sizeof log, 0) == sizeof log)
        return log;
    return (FallbackLog){0};
}

void fallback_log_add(const char *reason)
{
    MakePGDirectory(ENGINE_DIRECTORY);
    int file = BasicOpenFile(FALLBACK_FILE, O_RDWR | O_CREAT);
    if (file < 0)
        return;
    FallbackLog log = {.count = lock_and_read(file).count + 1};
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

void fallback_log_reset(void)
{
    unlink(FALLBACK_FILE);
}
