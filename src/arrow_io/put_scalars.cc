/* Turns Arrow's values into datums or bytes. */
#include "arrow_io/put_scalars.h"

#include <bit>

#include <arrow/array.h>
#include <arrow/util/binary_view_util.h>
#include <arrow/util/decimal.h>
#include <arrow/util/float16.h>

#include "arrow_io/items.h"
#include "arrow_io/times.h"

using arrow::Type;

static constexpr int LARGEST_SHORT_SCALE = 18;

void put_column_start(Writer &body, const Selection &rows, bool as_bytes)
{
    put_item(body, ExchangeColumn{!rows.is_dense(), as_bytes});
    if (rows.is_dense())
        return;

    bool *nulls = put_items<bool>(body, rows.count);
    for (int64_t index = 0; index < rows.count; index++)
        nulls[index] = rows.at(index) == Selection::NULL_ROW;
}

template <typename Number> static void put_numbers(Writer &body, const Selection &rows, Number number)
{
    put_column_start(body, rows, false);
    i64 *numbers = put_items<i64>(body, rows.count);
    if (!rows.is_dense())
        std::fill_n(numbers, rows.count, 0);
    rows.for_each([=](int64_t index, int64_t row) { numbers[index] = number(row); });
}

/* A file need not align its buffers. */
template <typename Stored> static auto reader_of(const arrow::Array &array)
{
    const uint8_t *values = array.data()->template GetValues<uint8_t>(1, array.offset() * sizeof(Stored));
    return [values](int64_t row) {
        Stored value;
        memcpy(&value, values + row * sizeof value, sizeof value);
        return value;
    };
}

template <typename Stored, typename Convert>
static void put_converted(Writer &body, const Selection &rows, Convert convert)
{
    put_numbers(body, rows,
                [=, read = reader_of<Stored>(rows.array)](int64_t row) { return convert(read(row)); });
}

template <typename Stored> static void put_integers(Writer &body, const Selection &rows)
{
    put_converted<Stored>(body, rows, [](Stored value) { return i64{value}; });
}

/* `view` gives a row's bytes, and is called twice. */
template <typename View> static void put_bytes(Writer &body, const Selection &rows, View view)
{
    put_column_start(body, rows, true);
    u32 *offsets = put_items<u32>(body, rows.count + 1);
    u64 size = 0;

    std::fill_n(offsets, rows.count + 1, 0);
    rows.for_each([&](int64_t index, int64_t row) { offsets[index + 1] = size += view(row).size(); });
    for (int64_t index = 0; !rows.is_dense() && index < rows.count; index++)
        offsets[index + 1] = std::max(offsets[index + 1], offsets[index]);

    char *bytes = put_items<char>(body, size);
    rows.for_each([&](int64_t, int64_t row) {
        auto value = view(row);
        bytes = std::copy(value.begin(), value.end(), bytes);
    });
}

template <typename Array> static void put_views(Writer &body, const Selection &rows)
{
    put_bytes(body, rows, [&](int64_t row) { return static_cast<const Array &>(rows.array).GetView(row); });
}

/* The array's own GetView is a call into the library. */
template <> void put_views<arrow::BinaryViewArray>(Writer &body, const Selection &rows)
{
    const auto *views = static_cast<const arrow::BinaryViewArray &>(rows.array).raw_values();
    const auto *buffers = rows.array.data()->buffers.data() + 2;
    put_bytes(body, rows, [=](int64_t row) { return arrow::util::FromBinaryView(views[row], buffers); });
}

template <typename Array> static void put_strings(Writer &body, const Selection &rows)
{
    if (!rows.is_dense() || rows.count == 0)
        return put_views<Array>(body, rows);

    const auto &array = static_cast<const Array &>(rows.array);
    const auto *from = array.raw_value_offsets() + rows.first;
    const auto start = from[0];

    put_column_start(body, rows, true);
    std::transform(from, from + rows.count + 1, put_items<u32>(body, rows.count + 1),
                   [start](auto offset) { return offset - start; });
    std::copy_n(array.raw_data() + start, from[rows.count] - start,
                put_items<u8>(body, from[rows.count] - start));
}

template <typename Stored, typename Convert>
static void put_intervals(Writer &body, const Selection &rows, Convert convert)
{
    put_bytes(body, rows, [=, read = reader_of<Stored>(rows.array)](int64_t row) {
        return std::bit_cast<std::array<char, sizeof(PostgresInterval)>>(
            PostgresInterval(convert(read(row))));
    });
}

/* Parquet's own: months, days and milliseconds, unsigned. */
static PostgresInterval parquet_interval(std::array<u32, 3> parts)
{
    if (parts[0] > INT32_MAX || parts[1] > INT32_MAX)
        refuse_time("interval", std::max(parts[0], parts[1]), "months or days");
    return {i64{parts[2]} * 1000, static_cast<i32>(parts[1]), static_cast<i32>(parts[0])};
}

/* Tries 64-bit digits first. `Words` is the value in two's complement, least significant word first. */
template <typename Words, typename Print>
static void put_decimals(Writer &body, const Selection &rows, const Shape &shape, Print print)
{
    u64 start = body.size;
    bool fits = shape.header.scale >= 0 && shape.header.scale <= LARGEST_SHORT_SCALE;
    if (fits)
        put_converted<Words>(body, rows, [&fits](const Words &words) {
            i64 low = words[0];
            for (size_t word = 1; word < words.size(); word++)
                fits &= static_cast<i64>(words[word]) == low >> 63;
            if constexpr (std::is_unsigned_v<typename Words::value_type>)
                fits &= low >= 0;
            return low;
        });
    if (!fits) {
        body.size = start;
        put_bytes(body, rows, print);
    }
}

template <typename Array, typename Words>
static void put_decimals(Writer &body, const Selection &rows, const Shape &shape)
{
    using Value = typename arrow::TypeTraits<typename Array::TypeClass>::CType;
    std::string exponent = std::to_string(-i64{shape.header.scale});
    put_decimals<Words>(body, rows, shape, [&](int64_t row) {
        return Value(static_cast<const Array &>(rows.array).GetValue(row)).ToIntegerString() + 'e' + exponent;
    });
}

template <typename Timed> static arrow::TimeUnit::type unit_of(const Selection &rows)
{
    return static_cast<const Timed &>(*rows.array.type()).unit();
}

static void put_temporal(Writer &body, const Selection &rows, Nanoseconds nanoseconds)
{
    using DayTime = arrow::DayTimeIntervalType::DayMilliseconds;
    using MonthDayNanos = arrow::MonthDayNanoIntervalType::MonthDayNanos;

    switch (rows.array.type_id()) {
    case Type::DATE32:
        return put_converted<i32>(body, rows, [](i32 days) { return date_from_days(days); });
    case Type::DATE64:
        return put_converted<i64>(body, rows, date_from_milliseconds);
    case Type::TIME32:
        return put_converted<i32>(body, rows, [=, unit = unit_of<arrow::TimeType>(rows)](i32 count) {
            return time_from(count, unit, nanoseconds);
        });
    case Type::TIME64:
        return put_converted<i64>(body, rows, [=, unit = unit_of<arrow::TimeType>(rows)](i64 count) {
            return time_from(count, unit, nanoseconds);
        });
    case Type::TIMESTAMP:
        return put_converted<i64>(body, rows, [=, unit = unit_of<arrow::TimestampType>(rows)](i64 count) {
            return timestamp_from(count, unit, nanoseconds);
        });
    case Type::DURATION:
        return put_intervals<i64>(body, rows, [=, unit = unit_of<arrow::DurationType>(rows)](i64 count) {
            return PostgresInterval{duration_from(count, unit, nanoseconds), 0, 0};
        });
    case Type::INTERVAL_MONTHS:
        return put_intervals<i32>(body, rows, [](i32 months) { return PostgresInterval{0, 0, months}; });
    case Type::INTERVAL_DAY_TIME:
        return put_intervals<DayTime>(body, rows, [](DayTime value) {
            return PostgresInterval{i64{value.milliseconds} * 1000, value.days, 0};
        });
    case Type::INTERVAL_MONTH_DAY_NANO:
        return put_intervals<MonthDayNanos>(body, rows, [=](MonthDayNanos value) {
            return PostgresInterval{duration_from(value.nanoseconds, arrow::TimeUnit::NANO, nanoseconds),
                                    value.days, value.months};
        });
    default:
        throw Failure{FAILURE_UNSUPPORTED, "type " + rows.array.type()->name() + " is not supported"};
    }
}

void put_scalars(Writer &body, const Selection &rows, const Shape &shape)
{
    switch (rows.array.type_id()) {
    case Type::NA:
        return put_numbers(body, rows, [](int64_t) { return 0; });
    case Type::BOOL:
        return put_numbers(body, rows,
                           [&array = static_cast<const arrow::BooleanArray &>(rows.array)](int64_t row) {
                               return array.Value(row);
                           });
    case Type::INT8:
        return put_converted<int8_t>(body, rows,
                                     [is_bool = shape.header.type == FIELD_TYPE_BOOL](int8_t value) {
                                         return is_bool ? value != 0 : value;
                                     });
    case Type::UINT8:
        return put_integers<u8>(body, rows);
    case Type::INT16:
        return put_integers<i16>(body, rows);
    case Type::UINT16:
        return put_integers<u16>(body, rows);
    case Type::INT32:
    case Type::FLOAT:
        return put_integers<i32>(body, rows);
    case Type::UINT32:
        return put_integers<u32>(body, rows);
    case Type::INT64:
    case Type::DOUBLE:
        return put_integers<i64>(body, rows);
    case Type::HALF_FLOAT:
        return put_converted<u16>(body, rows, [](u16 bits) {
            return std::bit_cast<i32>(arrow::util::Float16::FromBits(bits).ToFloat());
        });
    case Type::UINT64:
        return put_decimals<std::array<u64, 1>>(
            body, rows, shape,
            [read = reader_of<u64>(rows.array)](int64_t row) { return std::to_string(read(row)); });
    case Type::DECIMAL32:
        return put_decimals<arrow::Decimal32Array, std::array<i32, 1>>(body, rows, shape);
    case Type::DECIMAL64:
        return put_decimals<arrow::Decimal64Array, std::array<i64, 1>>(body, rows, shape);
    case Type::DECIMAL128:
        return put_decimals<arrow::Decimal128Array, std::array<i64, 2>>(body, rows, shape);
    case Type::DECIMAL256:
        return put_decimals<arrow::Decimal256Array, std::array<i64, 4>>(body, rows, shape);
    case Type::STRING:
    case Type::BINARY:
        return put_strings<arrow::BinaryArray>(body, rows);
    case Type::LARGE_STRING:
    case Type::LARGE_BINARY:
        return put_strings<arrow::LargeBinaryArray>(body, rows);
    case Type::STRING_VIEW:
    case Type::BINARY_VIEW:
        return put_views<arrow::BinaryViewArray>(body, rows);
    case Type::FIXED_SIZE_BINARY:
        if (shape.header.type == FIELD_TYPE_INTERVAL)
            return put_intervals<std::array<u32, 3>>(body, rows, parquet_interval);
        return put_views<arrow::FixedSizeBinaryArray>(body, rows);
    default:
        if (shape.header.type == FIELD_TYPE_INT8)
            return put_integers<i64>(body, rows);
        return put_temporal(body, rows, shape.nanoseconds);
    }
}
