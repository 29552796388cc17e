/* Sorts Arrow's errors by their causes. */
#include "arrow_io/failure.h"

#include <arrow/util/io_util.h>
#include <parquet/exception.h>

static Failure out_of_memory()
{
    return {FAILURE_MEMORY, "out of memory"};
}

static Failure failure_of(const arrow::Status &status)
{
    if (status.IsOutOfMemory() || status.message().find("Out of memory") != std::string::npos)
        return out_of_memory();
    if (int number = arrow::internal::ErrnoFromStatus(status))
        return {.cause = FAILURE_SYSTEM, .text = std::strerror(number), .error_number = number};

    FailureCause cause = status.IsNotImplemented()  ? FAILURE_UNSUPPORTED
                         : status.IsCapacityError() ? FAILURE_LIMIT
                                                    : FAILURE_BAD_FILE;
    return {cause, status.message()};
}

void check(const arrow::Status &status)
{
    if (!status.ok())
        throw failure_of(status);
}

Failure current_failure()
{
    try {
        throw;
    } catch (const Failure &failure) {
        return failure;
    } catch (const parquet::ParquetStatusException &exception) {
        return failure_of(exception.status());
    } catch (const std::bad_alloc &) {
        return out_of_memory();
    } catch (const std::exception &exception) {
        return {FAILURE_BAD_FILE, exception.what()};
    }
}
