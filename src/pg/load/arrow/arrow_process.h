/* The backend's own strata-arrow, and the errors that it reports. */
#ifndef STRATA_PG_LOAD_ARROW_ARROW_PROCESS_H
#define STRATA_PG_LOAD_ARROW_ARROW_PROCESS_H

#include "common/protocol/exchange.h"
#include "common/protocol/message.h"

typedef struct ArrowProcess {
    const char *path; /* the file that errors name */
    bool is_writing;
    uint64 first_row; /* how many of the file's rows come before the piece that is being read */
    Writer outgoing;

    Message incoming;
    Channel channel;
    pid_t pid;
    MemoryContextCallback end;
} ArrowProcess;

/* Raises an error that says what to install, if the program is missing. An abort stops it too. */
ArrowProcess *arrow_process_start(void);
void arrow_process_stop(ArrowProcess *process);

/* Sends `outgoing`, and empties it. */
void arrow_send(ArrowProcess *process, ExchangeMessage kind);

/* Raises what the program reports. The body lasts until the next call. */
ExchangeMessage arrow_receive(ArrowProcess *process, Reader *body);
Reader arrow_expect(ArrowProcess *process, ExchangeMessage kind);

/* A damaged file may have corrupted the program, so nothing that it sends is trusted. */
void arrow_check_message(bool is_valid);
const void *arrow_take(Reader *body, uint64 count, Size item_size);

/* A palloc'd copy, in no known encoding. */
char *arrow_take_string(Reader *body, int *length);
void arrow_put_string(Writer *body, const char *text);

#endif
