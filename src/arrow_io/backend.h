/* The connection to the backend. When it fails, the program exits. */
#ifndef STRATA_ARROW_IO_BACKEND_H
#define STRATA_ARROW_IO_BACKEND_H

#ifdef __cplusplus
extern "C" {
#endif

#include "common/program/wire.h"
#include "common/protocol/exchange.h"

#define BACKEND_PANE_BYTES (4 << 20)

/* The body lasts until the next call, or backend_begin_batch(). */
ExchangeMessage backend_receive(Reader *body);

/* Frees the body. */
void backend_send(ExchangeMessage kind, Writer *body);

/* A body for EXCHANGE_BATCH in shared memory, as long as it fits a pane. Waits until the backend frees one.
 */
Writer backend_begin_batch(void);

#ifdef __cplusplus
}
#endif

#endif
