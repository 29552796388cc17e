/* strata-engine: gives each backend's connection a thread. The server's launcher starts and stops it. */
#include <errno.h>
#include <malloc.h>
#include <poll.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <unistd.h>

#include "engine/backend/gpu/gpu.h"
#include "engine/runtime/allowance.h"
#include "engine/runtime/clock.h"
#include "engine/runtime/workers.h"
#include "engine/server/answer.h"
#include "engine/server/inventory.h"
#include "engine/server/status.h"

#define TICK_MS 100
#define ALLOWANCE_REFRESH_MS 10000
#define LINGER_MS 1
#define CORES_PER_LINGERING_THREAD 4
#define TRIM_AFTER_IDLE_MS 30000
#define STATUS_GPU_WAIT_MS 8000
#define MOST_RETAINED_BYTES (32 << 20) /* by each of malloc's arenas */
#define LEAST_RETAINED_BYTES (1 << 20)
#define BUDGET_PER_RETAINED_BYTE 8

static _Atomic u32 running_queries;
static _Atomic u64 last_query_ms;
static _Atomic u32 lingering;

static bool answer_status(Channel *channel, Reader body)
{
    const QueryHeader *header = reader_take(&body, 1, sizeof *header);
    if (header && header->version == PROTOCOL_VERSION) {
        allowance_refresh();
        gpu_open(header, STATUS_GPU_WAIT_MS, &(const char *){NULL});
        status_apply_settings(header);
    }
    EngineStatus status = status_now();
    Writer message = {0};
    writer_put(&message, &status, sizeof status);
    bool sent = message_send(channel, MESSAGE_STATUS, &message);
    writer_free(&message);
    return sent;
}

static bool answer_message(Channel *channel, const Message *message)
{
    if (message->kind == MESSAGE_CACHE)
        return inventory_answer(channel, message->body);
    if (message->kind != MESSAGE_QUERY)
        return message->kind == MESSAGE_STATUS && answer_status(channel, message->body);
    running_queries++;
    bool usable = answer_query(channel, message->body);
    last_query_ms = (u64)clock_ms();
    running_queries--;
    window_close(&channel->peer_window);
    return usable;
}

/* Waking this thread can take as long as a short query, and one query often follows another. */
static void linger(const Channel *channel)
{
    double until = clock_ms() + LINGER_MS;
    u32 limit = workers_available() / CORES_PER_LINGERING_THREAD;
    for (lingering++; running_queries + lingering <= limit && clock_ms() < until; sched_yield())
        if (poll(&(struct pollfd){channel->socket, POLLIN}, 1, 0) != 0)
            break;
    lingering--;
}

static void *serve_connection(void *socket)
{
    Channel channel = {.socket = (int)(long)socket, .descriptor = -1};
    Message message = {0};
    while (message_receive(&channel, &message) && answer_message(&channel, &message))
        linger(&channel);
    message_release(&message);
    window_close(&channel.own_window);
    window_close(&channel.peer_window);
    close(channel.socket);
    return NULL;
}

static void accept_connection(void)
{
    int socket = accept4(ENGINE_LISTEN_FD, NULL, NULL, SOCK_CLOEXEC);
    if (socket >= 0 && !thread_start(serve_connection, (void *)(long)socket))
        close(socket);
    if (socket >= 0 || errno == EAGAIN || errno == EINTR || errno == ECONNABORTED)
        return;
    fprintf(stderr, "strata-engine: could not accept a connection: %m\n");
    if (errno == EBADF || errno == ENOTSOCK)
        _exit(EXIT_FAILURE);
    usleep(TICK_MS * 1000);
}

static void tidy_while_idle(void)
{
    if (gpu_needs_restart()) {
        fprintf(stderr, "strata-engine: restarting to open the GPU afresh\n");
        _exit(EXIT_FAILURE);
    }
    if (last_query_ms && clock_ms() > (double)last_query_ms + TRIM_AFTER_IDLE_MS) {
        last_query_ms = 0;
        pool_trim(&host_pool);
        gpu_trim();
        malloc_trim(0);
    }
}

/* Otherwise every query pays page faults for the heap that the last one gave back. It lies outside the
 * budget. */
static void retain_heap(int arenas)
{
    static int retained;
    int share = (int)MIN(MAX(host_pool.budget / BUDGET_PER_RETAINED_BYTE / arenas, LEAST_RETAINED_BYTES),
                         MOST_RETAINED_BYTES);
    if (share == retained)
        return;
    retained = share;
    mallopt(M_TRIM_THRESHOLD, retained);
    mallopt(M_MMAP_THRESHOLD, retained / 2);
}

int main(void)
{
    /* Each backend keeps a socket open. */
    struct rlimit descriptors;
    if (getrlimit(RLIMIT_NOFILE, &descriptors) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){descriptors.rlim_max, descriptors.rlim_max});
    int arenas = (int)workers_available() + 1;
    mallopt(M_ARENA_MAX, arenas);

    for (double next_refresh = 0;;) {
        if (clock_ms() >= next_refresh) {
            allowance_refresh();
            next_refresh = clock_ms() + ALLOWANCE_REFRESH_MS;
        }
        retain_heap(arenas);
        if (poll(&(struct pollfd){ENGINE_LISTEN_FD, POLLIN}, 1, TICK_MS) > 0)
            accept_connection();
        if (running_queries == 0)
            tidy_while_idle();
    }
}
