/* Reads and checks a MESSAGE_QUERY. */
#ifndef STRATA_ENGINE_SERVER_REQUEST_READ_H
#define STRATA_ENGINE_SERVER_REQUEST_READ_H

#include "engine/runtime/query.h"

/* Points `request` into `body`. Returns NULL, or what is wrong. Either way, request_free follows. */
const char *request_read(Request *request, Reader body);
void request_free(Request *request);

#endif
