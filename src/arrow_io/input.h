/* A file that is being read. Everything here throws when it is damaged. */
#ifndef STRATA_ARROW_IO_INPUT_H
#define STRATA_ARROW_IO_INPUT_H

#include <memory>

#include "arrow_io/batch_sender.h"

class ArrowInput
{
  public:
    Shapes shapes;

    virtual ~ArrowInput() = default;
    virtual std::vector<FilePiece> pieces() = 0;

    /* Sends these fields of a piece, whose numbers rise. */
    virtual void read(int piece, const std::vector<int> &fields, BatchSender &sender) = 0;
};

std::unique_ptr<ArrowInput> open_parquet(const std::string &path, Nanoseconds nanoseconds);
std::unique_ptr<ArrowInput> open_ipc_file(const std::string &path, Nanoseconds nanoseconds);
std::unique_ptr<ArrowInput> open_ipc_stream(const std::string &path, Nanoseconds nanoseconds);

#endif
