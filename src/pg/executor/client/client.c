/* Connects to the engine, keeps its sockets between queries, and waits interruptibly. */
#include "postgres.h"

#include <sched.h>

#include "commands/tablespace.h"
#include "miscadmin.h"
#include "storage/fd.h"
#include "storage/latch.h"
#include "storage/lock.h"
#include "utils/guc.h"
#include "utils/timestamp.h"

#include "pg/executor/client/client.h"
#include "pg/executor/client/compat.h"
#include "pg/executor/client/launcher.h"
#include "pg/executor/client/socket.h"
#include "pg/planner/base/settings.h"

#define BYTES_PER_MB ((u64)1 << 20)
#define LAUNCH_TIMEOUT_MS 10000
#define LAUNCH_POLL_MS 1

/* Waking a sleeping backend can take as long as a short query on the GPU. */
#define SPIN_MS 2

/* One for a query, and one for the subqueries that it waits for. */
#define MAX_IDLE_CHANNELS 2

/* SQL's advisory locks always name a database, so this one cannot meet theirs. */
#define LAUNCH_LOCK_KEY 0x53545241

static const Channel closed_channel = {.socket = -1, .descriptor = -1};
static Channel idle_channels[MAX_IDLE_CHANNELS];
static int idle_count;
static int open_conversations;
static TimestampTz spin_until;

static void wait_for(int events, pgsocket socket, long timeout)
{
    static uint32 wait_event;
    if (!wait_event)
        wait_event = engine_wait_event();
    if (WaitLatchOrSocket(MyLatch, WL_LATCH_SET | WL_EXIT_ON_PM_DEATH | events, socket, timeout, wait_event) &
        WL_LATCH_SET)
        ResetLatch(MyLatch);
    CHECK_FOR_INTERRUPTS();
}

static bool wait_for_socket(Channel *channel, bool for_writing)
{
    if (!for_writing && GetCurrentTimestamp() < spin_until) {
        sched_yield();
        CHECK_FOR_INTERRUPTS();
        return true;
    }
    wait_for(for_writing ? WL_SOCKET_WRITEABLE : WL_SOCKET_READABLE, channel->socket, -1);
    return true;
}

/* Returns NULL once `channel` is connected, or what went wrong. */
static const char *launch_and_connect(Channel *channel)
{
    TimestampTz deadline = TimestampTzPlusMilliseconds(GetCurrentTimestamp(), LAUNCH_TIMEOUT_MS);
    BackgroundWorkerHandle *launcher = launcher_register();
    pid_t pid;
    if (!launcher)
        return "no background worker slot is free (see max_worker_processes)";
    for (;;) {
        bool stopped = GetBackgroundWorkerPid(launcher, &pid) == BGWH_STOPPED;
        if ((channel->socket = socket_connect()) >= 0)
            return NULL;
        if (stopped || GetCurrentTimestamp() > deadline)
            return "the engine's launcher did not start";
        wait_for(WL_TIMEOUT, PGINVALID_SOCKET, LAUNCH_POLL_MS);
    }
}

/* The lock keeps racing backends from taking a worker slot each. */
static const char *connect_to_engine(Channel *channel)
{
    if ((channel->socket = socket_connect()) >= 0)
        return NULL;
    if (errno != ENOENT && errno != ECONNREFUSED)
        return psprintf("could not connect to the engine: %m");

    LOCKTAG lock;
    SET_LOCKTAG_ADVISORY(lock, InvalidOid, LAUNCH_LOCK_KEY, 0, 0);
    LockAcquire(&lock, ExclusiveLock, false, false);
    channel->socket = socket_connect();
    const char *problem = channel->socket >= 0 ? NULL : launch_and_connect(channel);
    LockRelease(&lock, ExclusiveLock, false);
    return problem;
}

void client_write_header(Writer *message, Loading loading)
{
    Assert(open_conversations > 0 && message->size == 0);
    QueryHeader header = {.version = PROTOCOL_VERSION,
                          .processor = setting_engine == ENGINE_GPU   ? PROCESSOR_GPU
                                       : setting_engine == ENGINE_CPU ? PROCESSOR_CPU
                                                                      : PROCESSOR_ANY,
                          .gpu_memory = setting_gpu_memory * BYTES_PER_MB,
                          .host_memory = setting_host_memory * BYTES_PER_MB,
                          .threads = setting_threads,
                          .device = setting_gpu_device,
                          .loading = loading,
                          .is_nested = open_conversations > 1,
                          .only_interprets = !setting_compile,
                          .temp_file_bytes =
                              temp_file_limit < 0 ? PG_INT64_MAX : (u64)temp_file_limit * 1024};
    char directory[MAXPGPATH];
    PrepareTempTablespaces();
    Oid tablespace = GetNextTempTableSpace();
    TempTablespacePath(directory, OidIsValid(tablespace) ? tablespace : MyDatabaseTableSpace);
    strlcpy(header.temp_directory, directory, sizeof header.temp_directory);
    writer_put(message, &header, sizeof header);
}

static bool send_and_receive(Conversation *conversation, MessageKind kind)
{
    Channel *channel = &conversation->channel;
    if (channel->socket < 0 && (conversation->failure = connect_to_engine(channel)) != NULL)
        return false;
    if (message_send(channel, kind, &conversation->outgoing) &&
        message_receive(channel, &conversation->incoming))
        return true;
    conversation->failure = psprintf("the connection to the engine failed: %m");
    return false;
}

static bool take_idle_channel(Conversation *conversation)
{
    conversation->channel = idle_count > 0 ? idle_channels[--idle_count] : closed_channel;
    conversation->channel.wait = wait_for_socket;
    return conversation->channel.socket >= 0;
}

bool client_exchange(Conversation *conversation, MessageKind kind)
{
    Assert(open_conversations > 0 && !conversation->failure);
    spin_until = conversation->spins ? TimestampTzPlusMilliseconds(GetCurrentTimestamp(), SPIN_MS) : 0;
    bool is_reused = conversation->channel.socket < 0 && take_idle_channel(conversation);
    bool heard = send_and_receive(conversation, kind);
    if (!heard && is_reused) {
        /* The socket may lead to an engine that died since the last query. */
        socket_close(&conversation->channel);
        heard = send_and_receive(conversation, kind);
    }
    if (conversation->outgoing.borrowed)
        writer_free(&conversation->outgoing);
    conversation->outgoing.size = 0;
    return heard;
}

Channel client_take_channel(Conversation *conversation)
{
    Assert(conversation->channel.socket >= 0 && !conversation->outgoing.borrowed);
    Channel channel = conversation->channel;
    window_close(&channel.own_window);
    conversation->channel = closed_channel;
    return channel;
}

void client_release(Channel *channel, bool heard_out)
{
    window_close(&channel->own_window);
    if (heard_out && channel->socket >= 0 && idle_count < MAX_IDLE_CHANNELS)
        idle_channels[idle_count++] = *channel;
    else
        socket_close(channel);
    *channel = closed_channel;
}

bool client_converse(Conversation *conversation, bool (*talk)(Conversation *conversation, void *context),
                     void *context)
{
    volatile bool finished = false;
    *conversation = (Conversation){.channel = closed_channel};
    open_conversations++;
    PG_TRY();
    {
        finished = talk(conversation, context);
    }
    PG_FINALLY();
    {
        open_conversations--;
        client_release(&conversation->channel, finished);
        writer_free(&conversation->outgoing);
        rows_builder_free(&conversation->rows);
        message_release(&conversation->incoming);
    }
    PG_END_TRY();
    return finished;
}
