/* Cuts arrays into batches of a size that stays in the processor's cache, and sends them to the backend. */
#ifndef STRATA_ARROW_IO_BATCH_SENDER_H
#define STRATA_ARROW_IO_BATCH_SENDER_H

#include "arrow_io/shape.h"

class BatchSender
{
  public:
    /* Starts a piece, of which these fields are read. They must outlast it. */
    void start(std::vector<const Shape *> fields);

    /* How many rows make a batch, to judge by those sent so far. It starts small. */
    int64_t batch_rows() const
    {
        return rows_wanted;
    }

    /* One array of `rows` values for each field. */
    void send(const arrow::ArrayVector &columns, int64_t rows);

  private:
    bool fill(Writer &body, const arrow::ArrayVector &columns, int64_t first, int64_t count) const;

    std::vector<const Shape *> shapes;
    int64_t rows_wanted = 16;
    int64_t rows_sent = 0;
};

#endif
