#include "common/protocol/message.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

typedef struct Frame {
    u32 kind;
    u32 place; /* in the window, counted from 1; 0 if the body is not there */
    u64 size;
} Frame;

typedef union Control {
    struct cmsghdr header;
    char space[CMSG_SPACE(sizeof(int))];
} Control;

static bool may_retry(Channel *channel, bool for_writing)
{
    if (errno == EAGAIN && channel->wait)
        return channel->wait(channel, for_writing);
    return errno == EINTR;
}

static void close_descriptor(Channel *channel)
{
    int saved = errno;
    if (channel->descriptor >= 0)
        close(channel->descriptor);
    channel->descriptor = -1;
    errno = saved;
}

static void advance(struct msghdr *header, size_t done)
{
    for (; header->msg_iovlen && done >= header->msg_iov->iov_len; header->msg_iov++, header->msg_iovlen--)
        done -= header->msg_iov->iov_len;
    if (header->msg_iovlen) {
        header->msg_iov->iov_base = (char *)header->msg_iov->iov_base + done;
        header->msg_iov->iov_len -= done;
    }
}

static bool send_parts(Channel *channel, struct iovec *parts, size_t count)
{
    Control control = {0};
    struct msghdr header = {.msg_iov = parts, .msg_iovlen = count};
    if (channel->descriptor >= 0) {
        control.header = (struct cmsghdr){
            .cmsg_len = CMSG_LEN(sizeof(int)), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
        memcpy(CMSG_DATA(&control.header), &channel->descriptor, sizeof(int));
        header.msg_control = &control;
        header.msg_controllen = sizeof control;
    }
    while (header.msg_iovlen) {
        ssize_t sent = sendmsg(channel->socket, &header, MSG_NOSIGNAL);
        if (sent < 0 && !may_retry(channel, true))
            return false;
        if (sent > 0) {
            header.msg_control = NULL;
            header.msg_controllen = 0;
            advance(&header, sent);
        }
    }
    return true;
}

static bool open_memory_file(Channel *channel)
{
    channel->descriptor = memfd_create("strata", MFD_CLOEXEC);
    return channel->descriptor >= 0;
}

/* Maps all of it, if that is at least `size`. */
static Window map_memory_file(const Channel *channel, u64 size, int protection)
{
    struct stat file;
    if (fstat(channel->descriptor, &file) != 0 || (u64)file.st_size < size) {
        errno = EPROTO;
        return (Window){0};
    }
    void *memory = mmap(NULL, file.st_size, protection, MAP_SHARED | MAP_POPULATE, channel->descriptor, 0);
    return memory == MAP_FAILED ? (Window){0} : (Window){memory, file.st_size};
}

static bool fill_memory_file(Channel *channel, const Writer *body)
{
    if (!open_memory_file(channel))
        return false;
    for (u64 done = 0; done < body->size;) {
        ssize_t written = write(channel->descriptor, body->data + done, body->size - done);
        if (written < 0 && errno != EINTR)
            return false;
        done += written > 0 ? written : 0;
    }
    return true;
}

void window_close(Window *window)
{
    if (window->memory)
        munmap(window->memory, window->size);
    *window = (Window){0};
}

static void abandon_new_window(Channel *channel)
{
    close_descriptor(channel);
    window_close(&channel->own_window);
}

/* The pages are allocated first, since a shortage while writing to them would be a SIGBUS. */
static bool open_window(Channel *channel, u64 size)
{
    window_close(&channel->own_window);
    if (open_memory_file(channel) && posix_fallocate(channel->descriptor, 0, (off_t)size) == 0)
        channel->own_window = map_memory_file(channel, size, PROT_READ | PROT_WRITE);
    if (!channel->own_window.memory)
        abandon_new_window(channel);
    return channel->own_window.memory;
}

void message_write_in_window(Channel *channel, Writer *body, u64 pane_bytes, u32 panes)
{
    if (channel->own_window.size < pane_bytes * panes && !open_window(channel, pane_bytes * panes))
        return;
    writer_free(body);
    *body = (Writer){.data = channel->own_window.memory + channel->panes_filled++ % panes * pane_bytes,
                     .capacity = pane_bytes,
                     .borrowed = true};
}

void message_discard(Channel *channel, Writer *body)
{
    if (channel->descriptor >= 0)
        abandon_new_window(channel);
    writer_free(body);
}

bool message_send(Channel *channel, MessageKind kind, const Writer *body)
{
    if (body->failed) {
        errno = ENOMEM;
        return false;
    }
    Frame frame = {kind, body->borrowed ? 1 + (body->data - channel->own_window.memory) : 0, body->size};
    if (!frame.place && channel->descriptor >= 0) /* its first body has outgrown it */
        abandon_new_window(channel);
    struct iovec parts[] = {{&frame, sizeof frame}, {body->data, body->size}};
    bool sent = frame.place ? send_parts(channel, parts, 1)
                : body->size <= MAX_INLINE_BYTES
                    ? send_parts(channel, parts, 2)
                    : fill_memory_file(channel, body) && send_parts(channel, parts, 1);
    close_descriptor(channel);
    return sent;
}

static bool receive_exactly(Channel *channel, void *bytes, size_t size)
{
    struct iovec part = {bytes, size};
    for (struct msghdr header = {.msg_iov = &part, .msg_iovlen = size > 0}; header.msg_iovlen;) {
        Control control;
        header.msg_control = &control;
        header.msg_controllen = sizeof control;
        ssize_t received = recvmsg(channel->socket, &header, MSG_CMSG_CLOEXEC);
        if (received == 0)
            errno = ECONNRESET;
        if (received <= 0) {
            if (!may_retry(channel, false))
                return false;
            continue;
        }
        if (CMSG_FIRSTHDR(&header) && control.header.cmsg_type == SCM_RIGHTS) {
            close_descriptor(channel);
            memcpy(&channel->descriptor, CMSG_DATA(&control.header), sizeof(int));
        }
        advance(&header, received);
    }
    return true;
}

static const char *receive_from_window(Channel *channel, Frame frame)
{
    Window *window = &channel->peer_window;
    if (channel->descriptor >= 0) {
        window_close(window);
        *window = map_memory_file(channel, frame.size, PROT_READ);
    }
    u64 offset = frame.place - 1;
    if (offset % sizeof(u64) || offset >= window->size || frame.size > window->size - offset) {
        errno = EPROTO;
        return NULL;
    }
    return window->memory + offset;
}

static const char *receive_body(Channel *channel, Message *message, Frame frame)
{
    if (frame.place)
        return receive_from_window(channel, frame);
    if (frame.size > MAX_INLINE_BYTES) {
        message->file = map_memory_file(channel, frame.size, PROT_READ);
        return message->file.memory;
    }
    message->memory = malloc(frame.size + 1);
    return message->memory && receive_exactly(channel, message->memory, frame.size) ? message->memory : NULL;
}

bool message_receive(Channel *channel, Message *message)
{
    Frame frame = {0};
    message_release(message);
    const char *body =
        receive_exactly(channel, &frame, sizeof frame) ? receive_body(channel, message, frame) : NULL;
    close_descriptor(channel);
    if (body) {
        message->kind = (MessageKind)frame.kind;
        message->body = (Reader){.data = body, .size = frame.size};
    }
    return body;
}

bool message_keep(Message *message)
{
    if (message->memory || message->file.memory)
        return true;
    message->memory = malloc(message->body.size + 1);
    if (message->memory)
        message->body.data = memcpy(message->memory, message->body.data, message->body.size);
    return message->memory;
}

void message_release(Message *message)
{
    window_close(&message->file);
    free(message->memory);
    *message = (Message){0};
}
