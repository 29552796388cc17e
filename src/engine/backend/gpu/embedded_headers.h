/* The headers that generated kernels include. They are part of the executable, so they match the engine. */
#ifndef STRATA_ENGINE_BACKEND_GPU_EMBEDDED_HEADERS_H
#define STRATA_ENGINE_BACKEND_GPU_EMBEDDED_HEADERS_H

extern const int embedded_header_count;
extern const char *const embedded_header_names[];
extern const char *const embedded_header_texts[];

#endif
