/* Rows picked from an array. Dictionaries, runs, lists and structs all come down to picks from a plain one.
 */
#ifndef STRATA_ARROW_IO_SELECTION_H
#define STRATA_ARROW_IO_SELECTION_H

#include <vector>

#include <arrow/array/array_base.h>

#include "arrow_io/failure.h"

struct Selection {
    static constexpr int64_t NULL_ROW = -1;

    const arrow::Array &array;
    int64_t count;
    int64_t first = 0;
    const int64_t *picks = nullptr; /* in place of the rows from `first` on; they may be NULL_ROW */

    Selection(const arrow::Array &from, int64_t start, int64_t rows) : array(from), count(rows), first(start)
    {
    }

    Selection(const arrow::Array &from, const std::vector<int64_t> &rows)
        : array(from), count(static_cast<int64_t>(rows.size())), picks(rows.data())
    {
    }

    bool is_dense() const
    {
        return !picks && array.null_count() == 0;
    }

    /* The array's row, or NULL_ROW if the value is NULL. */
    int64_t at(int64_t index) const
    {
        int64_t row = picks ? picks[index] : first + index;
        return row == NULL_ROW || array.IsNull(row) ? NULL_ROW : row;
    }

    /* Calls visit(index, row) for each value that is not NULL. A Failure gets the index as its row. */
    template <typename Visit> void for_each(Visit visit) const
    {
        int64_t index = 0;
        try {
            if (is_dense()) {
                for (const int64_t end = count, start = first; index < end; index++)
                    visit(index, start + index);
            } else {
                for (; index < count; index++)
                    if (int64_t row = at(index); row != NULL_ROW)
                        visit(index, row);
            }
        } catch (Failure &failure) {
            failure.row = index;
            throw;
        }
    }
};

#endif
