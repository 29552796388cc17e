/* Rows differ in size, so each batch's size sets the next one's rows. */
#include "arrow_io/batch_sender.h"

#include "arrow_io/items.h"
#include "arrow_io/put_column.h"

static constexpr int64_t BATCH_BYTES = BACKEND_PANE_BYTES / 4;
static constexpr int64_t MOST_ROWS = 16384;
static constexpr int64_t MOST_GROWTH = 8;

void BatchSender::start(std::vector<const Shape *> fields)
{
    shapes = std::move(fields);
    rows_sent = 0;
}

/* False if the rows are too many. */
bool BatchSender::fill(Writer &body, const arrow::ArrayVector &columns, int64_t first, int64_t count) const
{
    body.size = 0;
    put_item<u64>(body, count);
    for (size_t i = 0; i < columns.size(); i++) {
        try {
            put_column(body, {*columns[i], first, count}, *shapes[i]);
        } catch (const MessageTooLong &) {
            if (count > 1)
                return false;
            throw Failure{.cause = FAILURE_LIMIT,
                          .text = "a row exceeds 1 GB",
                          .column = shapes[i]->name,
                          .row = rows_sent};
        } catch (Failure &failure) {
            failure.column = shapes[i]->name;
            failure.row += failure.row >= 0 ? rows_sent : 0;
            throw;
        }
    }
    return count == 1 || body.size <= BACKEND_PANE_BYTES;
}

void BatchSender::send(const arrow::ArrayVector &columns, int64_t rows)
{
    for (int64_t first = 0; first < rows;) {
        /* A little more than a batch is not worth cutting in two. */
        int64_t count = rows - first <= 2 * rows_wanted ? rows - first : rows_wanted;
        Writer body = backend_begin_batch();
        while (!fill(body, columns, first, count))
            count = (count + 3) / 4;

        int64_t fitting = BATCH_BYTES * count / static_cast<int64_t>(body.size);
        rows_wanted =
            std::clamp<int64_t>(fitting, 1, std::min(MOST_ROWS, std::max(rows_wanted, count * MOST_GROWTH)));
        backend_send(EXCHANGE_BATCH, &body);
        first += count;
        rows_sent += count;
    }
}
