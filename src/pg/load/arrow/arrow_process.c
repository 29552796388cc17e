/* The process belongs to a memory context of the transaction, whose end kills and reaps it. */
#include "postgres.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/string.h"
#include "mb/pg_wchar.h"
#include "miscadmin.h"
#include "storage/fd.h"
#include "storage/latch.h"
#include "utils/memutils.h"
#include "utils/wait_event.h"

#include "pg/executor/client/child_process.h"
#include "pg/executor/client/socket.h"
#include "pg/load/arrow/arrow_process.h"

#define LONGEST_REPORT 1000

static bool wait_for_socket(Channel *channel, bool for_writing)
{
    int events =
        WL_LATCH_SET | WL_EXIT_ON_PM_DEATH | (for_writing ? WL_SOCKET_WRITEABLE : WL_SOCKET_READABLE);
    (void)WaitLatchOrSocket(MyLatch, events, channel->socket, -1, PG_WAIT_EXTENSION);
    ResetLatch(MyLatch);
    CHECK_FOR_INTERRUPTS();
    return true;
}

/* Returns its status, which is its own if it has ended already. */
static int reap(ArrowProcess *process)
{
    int status = 0;
    if (process->pid > 0 && kill(process->pid, SIGKILL) == 0)
        while (waitpid(process->pid, &status, 0) < 0 && errno == EINTR)
            continue;
    process->pid = 0;
    return status;
}

static void release_process(void *argument)
{
    ArrowProcess *process = argument;
    reap(process);
    socket_close(&process->channel);
    message_release(&process->incoming);
    writer_free(&process->outgoing);
}

static void check_installed(void)
{
    char path[MAXPGPATH];
    join_path_components(path, pkglib_path, EXCHANGE_PROGRAM);
    if (access(path, X_OK) != 0)
        ereport(
            ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
            errmsg("Parquet and Arrow files need Apache Arrow, and strata was built without it"),
            errdetail("\"%s\" cannot be run: %m.", path),
            errhint(
                "Run \"pip install pyarrow\", or install libparquet-dev from Apache Arrow. Then build and "
                "install strata again. ARROW=folder names a pyarrow package that make does not find."));
}

ArrowProcess *arrow_process_start(void)
{
    check_installed();

    MemoryContext memory =
        AllocSetContextCreate(CurTransactionContext, "strata arrow process", ALLOCSET_SMALL_SIZES);
    ArrowProcess *process = MemoryContextAlloc(memory, sizeof *process);
    *process = (ArrowProcess){.channel = {.socket = -1, .wait = wait_for_socket, .descriptor = -1},
                              .end = {.func = release_process, .arg = process}};
    MemoryContextRegisterResetCallback(memory, &process->end);

    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        ereport(ERROR, errcode_for_file_access(),
                errmsg("could not make a socket for %s: %m", EXCHANGE_PROGRAM));
    ReserveExternalFD();
    process->channel.socket = ends[0];
    process->pid =
        pg_set_noblock(ends[0]) ? child_process_start(EXCHANGE_PROGRAM, ends[1], EXCHANGE_SOCKET_FD) : -1;

    int error = errno;
    close(ends[1]);
    errno = error;
    if (process->pid < 0)
        ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_RESOURCES),
                errmsg("could not start %s: %m", EXCHANGE_PROGRAM));
    return process;
}

void arrow_process_stop(ArrowProcess *process)
{
    MemoryContextDelete(GetMemoryChunkContext(process));
}

static const char *verb_of(const ArrowProcess *process)
{
    return process->is_writing ? "write" : "read";
}

/* A cancel goes to the backend's whole process group, and so may show here first. */
static void __attribute__((noreturn)) report_lost(ArrowProcess *process)
{
    int error = errno;
    CHECK_FOR_INTERRUPTS();
    if (error != ECONNRESET && error != EPIPE)
        ereport(ERROR, errcode(error == ENOMEM ? ERRCODE_OUT_OF_MEMORY : ERRCODE_SYSTEM_ERROR),
                errmsg("could not %s file \"%s\": %s", verb_of(process), process->path, strerror(error)));
    ereport(
        ERROR, errcode(ERRCODE_EXTERNAL_ROUTINE_EXCEPTION),
        errmsg("could not %s file \"%s\": %s has stopped", verb_of(process), process->path, EXCHANGE_PROGRAM),
        errdetail_internal("%s", wait_result_to_str(reap(process))),
        errhint("The file may be damaged, or memory short. The server's log may say more."));
}

void arrow_send(ArrowProcess *process, ExchangeMessage kind)
{
    if (!message_send(&process->channel, (MessageKind)kind, &process->outgoing))
        report_lost(process);
    process->outgoing.size = 0;
}

/* Arrow quotes whatever bytes it found. */
static const char *take_readable(Reader *body)
{
    int length;
    char *text = arrow_take_string(body, &length);

    length = pg_encoding_mbcliplen(PG_UTF8, text, length, LONGEST_REPORT);
    text[length] = '\0';
    pg_strip_crlf(text);

    bool is_valid = GetDatabaseEncoding() == PG_UTF8 && pg_verifymbstr(text, (int)strlen(text), true);
    for (char *byte = text; *byte; byte++)
        if ((uint8)*byte < ' ' || (IS_HIGHBIT_SET(*byte) && !is_valid))
            *byte = *byte == '\n' ? ' ' : '?';
    return text;
}

static void __attribute__((noreturn)) report_failure(const ArrowProcess *process, Reader body)
{
    static const int codes[] = {[FAILURE_BAD_FILE] = ERRCODE_BAD_COPY_FILE_FORMAT,
                                [FAILURE_UNSUPPORTED] = ERRCODE_FEATURE_NOT_SUPPORTED,
                                [FAILURE_LIMIT] = ERRCODE_PROGRAM_LIMIT_EXCEEDED,
                                [FAILURE_MEMORY] = ERRCODE_OUT_OF_MEMORY,
                                [FAILURE_TIME_VALUE] = ERRCODE_DATETIME_VALUE_OUT_OF_RANGE};
    const ExchangeFailure *failure = arrow_take(&body, 1, sizeof *failure);
    const char *column = take_readable(&body), *text = take_readable(&body), *hint = take_readable(&body);

    arrow_check_message(failure->cause < lengthof(codes));
    column = column[0] ? psprintf("column \"%s\" of ", column) : "";
    errno = failure->error_number;
    ereport(ERROR,
            failure->cause == FAILURE_SYSTEM ? errcode_for_file_access() : errcode(codes[failure->cause]),
            errmsg("could not %s %sfile \"%s\": %s", verb_of(process), column, process->path, text),
            failure->row > 0
                ? errdetail("It is in row " UINT64_FORMAT ".", process->first_row + (uint64)failure->row)
                : 0,
            hint[0] ? errhint("%s", hint) : 0);
}

ExchangeMessage arrow_receive(ArrowProcess *process, Reader *body)
{
    CHECK_FOR_INTERRUPTS();
    if (!message_receive(&process->channel, &process->incoming))
        report_lost(process);

    ExchangeMessage kind = (ExchangeMessage)process->incoming.kind;
    *body = process->incoming.body;
    if (kind == EXCHANGE_FAILED)
        report_failure(process, *body);
    return kind;
}

Reader arrow_expect(ArrowProcess *process, ExchangeMessage kind)
{
    Reader body;
    arrow_check_message(arrow_receive(process, &body) == kind);
    return body;
}

void arrow_check_message(bool is_valid)
{
    if (!is_valid)
        ereport(ERROR, errcode(ERRCODE_BAD_COPY_FILE_FORMAT), errmsg("the file is damaged"),
                errdetail("%s sent an invalid message.", EXCHANGE_PROGRAM));
}

const void *arrow_take(Reader *body, uint64 count, Size item_size)
{
    const void *items = reader_take(body, count, item_size);
    arrow_check_message(items != NULL);
    return items;
}

char *arrow_take_string(Reader *body, int *length)
{
    u64 size = reader_u64(body);
    const char *bytes = arrow_take(body, size, 1);
    char *text = memcpy(palloc(size + 1), bytes, size);

    text[size] = '\0';
    *length = (int)size;
    return text;
}

void arrow_put_string(Writer *body, const char *text)
{
    writer_put_u64(body, strlen(text));
    writer_put(body, text, strlen(text));
}
