/* Spark counts Julian microseconds in 64 bits, so it writes the years after 287564 as negative days. */
#include "arrow_io/int96.h"

#include "arrow_io/times.h"

static i64 microseconds_meant(const parquet::Int96 &value, Nanoseconds nanoseconds)
{
    auto day = static_cast<i32>(value.value[2]);
    i64 time_of_day;
    memcpy(&time_of_day, &value, sizeof time_of_day);

    i128 meant = (i128{day} - parquet::kJulianToUnixEpochDays) * MICROSECONDS_PER_DAY +
                 microseconds_of(time_of_day, arrow::TimeUnit::NANO, nanoseconds) +
                 (day < 0 ? i128{1} << 64 : 0);
    if (meant != static_cast<i64>(meant) || (day < 0 && meant < INT64_MAX / 2))
        refuse_time("timestamp", day, "Julian days");
    return static_cast<i64>(meant);
}

void int96_check(parquet::Int96Reader &column, Nanoseconds nanoseconds, Int96Repairs &repairs)
{
    constexpr int BATCH = 1024;
    parquet::Int96 values[BATCH];
    int16_t definitions[BATCH], repetitions[BATCH];

    while (column.HasNext()) {
        int64_t count = 0;
        column.ReadBatch(BATCH, definitions, repetitions, values, &count);
        for (int64_t i = 0; i < count; i++) {
            i64 meant = microseconds_meant(values[i], nanoseconds),
                read = parquet::Int96GetMicroSeconds(values[i]);
            if (meant != read)
                repairs[read] = meant;
        }
    }
}

void int96_repair(arrow::ArrayData &array, const Int96Repairs &repairs)
{
    for (const auto &child : array.child_data)
        int96_repair(*child, repairs);
    if (array.type->id() != arrow::Type::TIMESTAMP)
        return;

    for (i64 *value = array.GetMutableValues<i64>(1), *end = value + array.length; value < end; value++)
        if (auto found = repairs.find(*value); found != repairs.end())
            *value = found->second;
}
