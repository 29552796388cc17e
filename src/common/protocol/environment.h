/* What the launcher tells the engine through its environment: facts that last as long as the server. */
#ifndef STRATA_COMMON_PROTOCOL_ENVIRONMENT_H
#define STRATA_COMMON_PROTOCOL_ENVIRONMENT_H

#define ENGINE_SHARED_BUFFERS_VARIABLE "STRATA_SHARED_BUFFERS" /* in bytes */

#endif
