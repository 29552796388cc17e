/* Reads bytes that may be damaged as the engine reads a backend's messages. */
#ifndef STRATA_TEST_MESSAGES_H
#define STRATA_TEST_MESSAGES_H

#include "common/protocol/message.h"

/* The bytes are the body of a MESSAGE_QUERY. If they pass, follows every index in them, and returns true. */
bool check_safe_to_run(const void *bytes, u64 size);

/* Puts the bytes on a socket, and returns how many whole messages they make. */
u32 check_safe_to_receive(const void *bytes, u64 size);

#endif
