/*
 * Carries messages over a Unix socket. A large body goes in a memory file whose descriptor is sent. Fresh
 * pages cost more than the copying, so a sender can instead keep a window of shared memory and reuse it.
 */
#ifndef STRATA_COMMON_PROTOCOL_MESSAGE_H
#define STRATA_COMMON_PROTOCOL_MESSAGE_H

#include "common/protocol/protocol.h"

#define MAX_INLINE_BYTES (128 << 10)

typedef struct Window {
    char *memory;
    u64 size;
} Window;

/* A socket, and how to wait until it is ready. `wait` returns false to give up, or may leave by longjmp. */
typedef struct Channel {
    int socket;
    bool (*wait)(struct Channel *channel, bool for_writing); /* NULL if the socket blocks */
    int descriptor; /* in transit, or -1; the owner closes it with the socket */
    Window own_window;
    Window peer_window;
    u64 panes_filled;
} Channel;

/* Starts as all zero. Receiving into it releases what it held. */
typedef struct Message {
    MessageKind kind;
    Reader body;
    void *memory; /* the body lies in one of these, or in the peer's window */
    Window file;
} Message;

/* Both return false, with errno set, on failure. */
bool message_send(Channel *channel, MessageKind kind, const Writer *body);
bool message_receive(Channel *channel, Message *message);
void message_release(Message *message);

/*
 * Makes `body` write into the next of the window's panes, if a window can be had. It must be the next to be
 * sent, and then be freed. The receiver reads it in place, until the pane's turn comes again.
 */
void message_write_in_window(Channel *channel, Writer *body, u64 pane_bytes, u32 panes);

/* Frees a body that will not be sent. */
void message_discard(Channel *channel, Writer *body);

/* Copies a received body out of the window, if it lies there. False if memory runs out. */
bool message_keep(Message *message);

/* Closing its peer's window is safe only where the peer closes it too. */
void window_close(Window *window);

#endif
