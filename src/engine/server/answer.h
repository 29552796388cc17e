/* Answers one query: chooses its device, and passes it to the CPU if the GPU cannot serve. */
#ifndef STRATA_ENGINE_SERVER_ANSWER_H
#define STRATA_ENGINE_SERVER_ANSWER_H

#include "common/protocol/message.h"

/* Returns false if the connection is no longer of use. */
bool answer_query(Channel *channel, Reader body);

#endif
