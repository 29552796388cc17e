/*
 * Owns the listening socket, and starts the engine as its child. The engine is no child of the postmaster
 * and shares no memory with it, so its death restarts nothing but itself.
 */
#include "postgres.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "miscadmin.h"
#include "postmaster/interrupt.h"
#include "storage/fd.h"
#include "storage/ipc.h"
#include "storage/latch.h"
#include "utils/timestamp.h"
#include "utils/wait_event.h"

#include "common/protocol/environment.h"
#include "pg/executor/client/child_process.h"
#include "pg/executor/client/launcher.h"
#include "pg/executor/client/socket.h"

/* The running launcher holds a lock on this file, which has the count of restarts in it. */
#define LAUNCHER_FILE ENGINE_DIRECTORY "/launcher"

#define PROBE_INTERVAL_MS 1000
#define HUNG_AFTER_MS 10000
#define HEALTHY_AFTER_MS 10000 /* an engine that lived this long starts the back-off afresh */
#define FREE_RESTARTS 3
#define FIRST_BACK_OFF_MS 100
#define MAX_BACK_OFF_MS 30000

static pid_t engine_pid;
static TimestampTz probe_deadline;

BackgroundWorkerHandle *launcher_register(void)
{
    BackgroundWorker worker = {.bgw_name = "strata launcher",
                               .bgw_type = "strata launcher",
                               .bgw_flags = BGWORKER_SHMEM_ACCESS,
                               .bgw_start_time = BgWorkerStart_ConsistentState,
                               .bgw_restart_time = BGW_NEVER_RESTART,
                               .bgw_library_name = "strata",
                               .bgw_function_name = "strata_launcher_main"};
    BackgroundWorkerHandle *handle;
    return RegisterDynamicBackgroundWorker(&worker, &handle) ? handle : NULL;
}

int64 launcher_restarts(void)
{
    int64 restarts = 0;
    int file = OpenTransientFile(LAUNCHER_FILE, O_RDONLY);
    if (file < 0)
        return 0;
    bool complete = read(file, &restarts, sizeof restarts) == sizeof restarts;
    CloseTransientFile(file);
    return complete ? restarts : 0;
}

static int lock_launcher_file(void)
{
    if (MakePGDirectory(ENGINE_DIRECTORY) != 0 && errno != EEXIST)
        ereport(FATAL, errcode_for_file_access(),
                errmsg("could not create directory \"%s\": %m", ENGINE_DIRECTORY));
    int file = BasicOpenFile(LAUNCHER_FILE, O_RDWR | O_CREAT);
    if (file >= 0 && flock(file, LOCK_EX | LOCK_NB) == 0 && ftruncate(file, 0) == 0)
        return file;
    if (errno != EWOULDBLOCK)
        ereport(FATAL, errcode_for_file_access(), errmsg("could not lock file \"%s\": %m", LAUNCHER_FILE));
    proc_exit(0);
}

static void start_engine(int listener)
{
    pid_t child = child_process_start("strata-engine", listener, ENGINE_LISTEN_FD);
    if (child < 0)
        ereport(LOG, errmsg("could not fork the strata engine: %m"));
    engine_pid = Max(child, 0);
}

static void stop_engine(int code, Datum unused)
{
    if (engine_pid > 0 && kill(engine_pid, SIGKILL) == 0)
        waitpid(engine_pid, NULL, 0);
}

static void wake_up(SIGNAL_ARGS)
{
    int saved = errno;
    SetLatch(MyLatch);
    errno = saved;
}

/* Waits for a signal, the time, or `socket` (which may be PGINVALID_SOCKET). Exits at shutdown. */
static int wait_until(TimestampTz deadline, pgsocket socket)
{
    int events = WL_LATCH_SET | WL_TIMEOUT | WL_EXIT_ON_PM_DEATH | (socket >= 0 ? WL_SOCKET_READABLE : 0);
    events = WaitLatchOrSocket(MyLatch, events, socket,
                               TimestampDifferenceMilliseconds(GetCurrentTimestamp(), deadline),
                               PG_WAIT_EXTENSION);
    ResetLatch(MyLatch);
    CHECK_FOR_INTERRUPTS();
    if (ShutdownRequestPending)
        proc_exit(0);
    return events;
}

static TimestampTz from_now(int milliseconds)
{
    return TimestampTzPlusMilliseconds(GetCurrentTimestamp(), milliseconds);
}

static bool engine_is_alive(void)
{
    int status;
    if (engine_pid > 0 && waitpid(engine_pid, &status, WNOHANG) == engine_pid) {
        ereport(LOG,
                errmsg("the strata engine (PID %d) stopped: %s", engine_pid, wait_result_to_str(status)));
        engine_pid = 0;
    }
    return engine_pid > 0;
}

static bool wait_for_answer(Channel *channel, bool for_writing)
{
    if (wait_until(probe_deadline, channel->socket) & WL_TIMEOUT) {
        errno = ETIMEDOUT;
        return false;
    }
    errno = ECONNRESET;
    return engine_is_alive();
}

/* A cleaner of temporary files may take the socket. The next query then starts a launcher with a new one. */
static void exit_if_unreachable(int error)
{
    if (error != ENOENT && error != ECONNREFUSED)
        return;
    ereport(LOG, errmsg("the strata engine's socket has been removed, so the engine stops"));
    proc_exit(0);
}

static bool engine_is_hung(void)
{
    Message answer = {0};
    Channel channel = {.socket = socket_connect(), .wait = wait_for_answer, .descriptor = -1};
    if (channel.socket < 0) {
        exit_if_unreachable(errno);
        return false;
    }
    probe_deadline = from_now(HUNG_AFTER_MS);
    bool answered =
        message_send(&channel, MESSAGE_STATUS, &(Writer){0}) && message_receive(&channel, &answer);
    bool hung = !answered && errno == ETIMEDOUT;
    message_release(&answer);
    socket_close(&channel);
    return hung;
}

static void watch_engine(void)
{
    while (engine_is_alive()) {
        if (!(wait_until(from_now(PROBE_INTERVAL_MS), PGINVALID_SOCKET) & WL_TIMEOUT) || !engine_is_hung())
            continue;
        ereport(LOG, errmsg("the strata engine (PID %d) does not answer and will be restarted", engine_pid));
        kill(engine_pid, SIGKILL);
    }
}

/* Backends that connect meanwhile are turned away, so that they need not wait. */
static void back_off(int listener, int failures)
{
    if (failures <= FREE_RESTARTS)
        return;
    TimestampTz end =
        from_now(Min(FIRST_BACK_OFF_MS << Min(failures - FREE_RESTARTS - 1, 16), MAX_BACK_OFF_MS));
    while (GetCurrentTimestamp() < end) {
        int backend = wait_until(end, listener) & WL_SOCKET_READABLE ? accept(listener, NULL, NULL) : -1;
        if (backend >= 0)
            close(backend);
    }
}

void strata_launcher_main(Datum unused)
{
    pqsignal(SIGTERM, SignalHandlerForShutdownRequest);
    pqsignal(SIGCHLD, wake_up);
    BackgroundWorkerUnblockSignals();

    int file = lock_launcher_file();
    on_proc_exit(stop_engine, 0);
    int listener = socket_listen();
    setenv(ENGINE_SHARED_BUFFERS_VARIABLE, psprintf(INT64_FORMAT, (int64)NBuffers * BLCKSZ), true);

    int failures = 0;
    for (int64 restarts = 1;; restarts++) {
        TimestampTz healthy = from_now(HEALTHY_AFTER_MS);
        start_engine(listener);
        watch_engine();
        failures = GetCurrentTimestamp() < healthy ? failures + 1 : 1;
        if (pwrite(file, &restarts, sizeof restarts, 0) < 0)
            ereport(LOG, errcode_for_file_access(), errmsg("could not write file \"%s\": %m", LAUNCHER_FILE));
        back_off(listener, failures);
    }
}
