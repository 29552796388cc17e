/* Sends batches through a window of a few panes, so that reading runs ahead of the backend, but not far. */
#include "arrow_io/backend.h"

#include <stdlib.h>

#include "common/protocol/message.h"

#define PANES 4

static Channel channel = {.socket = EXCHANGE_SOCKET_FD, .descriptor = -1};
static Message incoming;
static u32 batches_out;

static ExchangeMessage receive_any(void)
{
    if (!message_receive(&channel, &incoming))
        _Exit(EXIT_SUCCESS);
    batches_out -= (ExchangeMessage)incoming.kind == EXCHANGE_TAKEN;
    return (ExchangeMessage)incoming.kind;
}

ExchangeMessage backend_receive(Reader *body)
{
    ExchangeMessage kind = receive_any();
    while (kind == EXCHANGE_TAKEN)
        kind = receive_any();
    *body = incoming.body;
    return kind;
}

void backend_send(ExchangeMessage kind, Writer *body)
{
    if (!message_send(&channel, (MessageKind)kind, body))
        _Exit(EXIT_FAILURE);
    batches_out += kind == EXCHANGE_BATCH;
    writer_free(body);
}

Writer backend_begin_batch(void)
{
    while (batches_out == PANES)
        if (receive_any() != EXCHANGE_TAKEN)
            _Exit(EXIT_FAILURE);

    Writer body = {0};
    message_write_in_window(&channel, &body, BACKEND_PANE_BYTES, PANES);
    return body;
}
