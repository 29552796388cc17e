/* The exception that ends the program with EXCHANGE_FAILED. */
#ifndef STRATA_ARROW_IO_FAILURE_H
#define STRATA_ARROW_IO_FAILURE_H

#include <string>

#include <arrow/result.h>

#include "arrow_io/backend.h"

/* Callers fill in the column and the row as it passes them. */
struct Failure {
    FailureCause cause;
    std::string text;
    std::string hint = {};
    std::string column = {};
    int64_t row = -1;
    int error_number = 0;
};

/* The exception that is being handled, whether ours, Parquet's or the standard library's. */
Failure current_failure();

void check(const arrow::Status &status);

template <typename Value> Value check(arrow::Result<Value> result)
{
    check(result.status());
    return std::move(result).ValueUnsafe();
}

template <typename Work> auto in_column(const std::string &name, Work work)
{
    try {
        return work();
    } catch (...) {
        Failure failure = current_failure();
        failure.column = name;
        throw failure;
    }
}

#endif
