/* Writes the batches that the backend sends. */
#ifndef STRATA_ARROW_IO_OUTPUT_H
#define STRATA_ARROW_IO_OUTPUT_H

#include "arrow_io/shape.h"

/* Takes batches until EXCHANGE_END, and closes the file. Each becomes a row group or a record batch. */
void write_output(FileFormat format, const std::string &path, const Shapes &shapes);

#endif
