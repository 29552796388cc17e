/* Offsets and bytes already have Arrow's layout; numbers are converted. */
#include "arrow_io/take_column.h"

#include <arrow/array.h>
#include <arrow/buffer.h>
#include <arrow/util/bitmap_generate.h>

#include "arrow_io/items.h"
#include "arrow_io/times.h"

using Buffer = std::shared_ptr<arrow::Buffer>;

static constexpr int UUID_BYTES = 16;

template <typename Value> static Buffer buffer_of(int64_t rows, Value value)
{
    std::vector<decltype(value(0))> values(rows);
    for (int64_t row = 0; row < rows; row++)
        values[row] = value(row);
    return arrow::Buffer::FromVector(std::move(values));
}

template <typename Bit> static Buffer bitmap_of(int64_t rows, Bit bit)
{
    Buffer bitmap = check(arrow::AllocateEmptyBitmap(rows));
    int64_t row = 0;
    arrow::internal::GenerateBitsUnrolled(bitmap->mutable_data(), 0, rows, [&] { return bit(row++); });
    return bitmap;
}

static Buffer number_buffer(const i64 *numbers, FieldType type, int64_t rows)
{
    switch (type) {
    case FIELD_TYPE_BOOL:
        return bitmap_of(rows, [=](int64_t row) { return numbers[row] != 0; });
    case FIELD_TYPE_INT2:
        return buffer_of(rows, [=](int64_t row) { return static_cast<i16>(numbers[row]); });
    case FIELD_TYPE_INT4:
    case FIELD_TYPE_FLOAT4:
        return buffer_of(rows, [=](int64_t row) { return static_cast<i32>(numbers[row]); });
    case FIELD_TYPE_DATE:
        return buffer_of(rows, [=](int64_t row) { return days_from_date(numbers[row]); });
    case FIELD_TYPE_TIME:
        return buffer_of(rows, [=](int64_t row) { return microseconds_from_time(numbers[row]); });
    case FIELD_TYPE_TIMESTAMP:
    case FIELD_TYPE_TIMESTAMPTZ:
        return buffer_of(rows, [=](int64_t row) { return microseconds_from_timestamp(numbers[row]); });
    default:
        return arrow::Buffer::Wrap(numbers, rows);
    }
}

/* In a batch a NULL has no bytes, and in Arrow it has as many as any value. */
static Buffer wide_buffer(const u32 *offsets, const char *bytes, int64_t rows)
{
    return buffer_of(rows, [=](int64_t row) {
        std::array<char, UUID_BYTES> value = {};
        std::copy(bytes + offsets[row], bytes + offsets[row + 1], value.begin());
        return value;
    });
}

std::shared_ptr<arrow::Array> take_column(Reader &body, const Shape &shape, int64_t rows)
{
    auto type = static_cast<FieldType>(shape.header.type);
    auto header = take_item<ExchangeColumn>(body);
    const bool *nulls = header.has_nulls ? take_items<bool>(body, rows) : nullptr;
    Buffer present = nulls ? bitmap_of(rows, [=](int64_t row) { return !nulls[row]; }) : nullptr;
    auto data = arrow::ArrayData::Make(field_of(shape)->type(), rows, {present});

    if (type == FIELD_TYPE_LIST) {
        const u32 *offsets = take_items<u32>(body, rows + 1);
        data->buffers.push_back(arrow::Buffer::Wrap(offsets, rows + 1));
        data->child_data = {take_column(body, shape.children.at(0), offsets[rows])->data()};
    } else if (header.as_bytes) {
        const u32 *offsets = take_items<u32>(body, rows + 1);
        const char *bytes = take_items<char>(body, offsets[rows]);
        if (type == FIELD_TYPE_UUID || type == FIELD_TYPE_DECIMAL) {
            data->buffers.push_back(wide_buffer(offsets, bytes, rows));
        } else {
            data->buffers.push_back(arrow::Buffer::Wrap(offsets, rows + 1));
            data->buffers.push_back(arrow::Buffer::Wrap(bytes, offsets[rows]));
        }
    } else {
        data->buffers.push_back(number_buffer(take_items<i64>(body, rows), type, rows));
    }
    return arrow::MakeArray(data);
}
