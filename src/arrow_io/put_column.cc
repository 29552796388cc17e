/* Follows nested and encoded arrays down to their scalars. */
#include "arrow_io/put_column.h"

#include <numeric>

#include <arrow/array.h>
#include <arrow/extension_type.h>
#include <arrow/util/ree_util.h>

#include "arrow_io/items.h"
#include "arrow_io/put_scalars.h"

using arrow::Type;
using Picks = std::vector<int64_t>;

template <typename Pick> static Picks picks_of(const Selection &rows, Pick pick)
{
    Picks picks(rows.count, Selection::NULL_ROW);
    rows.for_each([&](int64_t index, int64_t row) { picks[index] = pick(row); });
    return picks;
}

static Picks same_rows(const Selection &rows)
{
    return picks_of(rows, [](int64_t row) { return row; });
}

static void put_fields(Writer &body, const arrow::StructArray &array, const Picks &picks, const Shape &shape)
{
    for (int field = 0; field < array.num_fields(); field++)
        put_column(body, {*array.field(field), picks}, shape.children.at(field));
}

template <typename Array> static void put_lists(Writer &body, const Selection &rows, const Shape &shape)
{
    const auto &lists = static_cast<const Array &>(rows.array);
    std::vector<u32> offsets(rows.count + 1);
    Picks elements;

    for (int64_t index = 0; index < rows.count; index++) {
        if (int64_t row = rows.at(index); row != Selection::NULL_ROW) {
            if (elements.size() + lists.value_length(row) > EXCHANGE_MAX_ROW_BYTES / sizeof(i64))
                throw MessageTooLong{};
            elements.resize(elements.size() + lists.value_length(row));
            std::iota(elements.begin() + offsets[index], elements.end(), int64_t{lists.value_offset(row)});
        }
        offsets[index + 1] = elements.size();
    }
    put_column_start(body, rows, false);
    std::copy(offsets.begin(), offsets.end(), put_items<u32>(body, offsets.size()));

    try {
        if (shape.header.type == FIELD_TYPE_MAP)
            put_fields(body, static_cast<const arrow::StructArray &>(*lists.values()), elements, shape);
        else
            put_column(body, {*lists.values(), elements}, shape.children.at(0));
    } catch (Failure &failure) {
        failure.row = std::upper_bound(offsets.begin(), offsets.end(), failure.row) - offsets.begin() - 1;
        throw;
    }
}

static void put_dictionary(Writer &body, const Selection &rows, const Shape &shape)
{
    const auto &coded = static_cast<const arrow::DictionaryArray &>(rows.array);
    Picks picks = picks_of(rows, [&](int64_t row) { return coded.GetValueIndex(row); });
    put_column(body, {*coded.dictionary(), picks}, shape);
}

static void put_runs(Writer &body, const Selection &rows, const Shape &shape)
{
    const auto &runs = static_cast<const arrow::RunEndEncodedArray &>(rows.array);
    arrow::ArraySpan span(*runs.data());
    Picks picks = picks_of(
        rows, [&](int64_t row) { return arrow::ree_util::FindPhysicalIndex(span, row, span.offset); });
    put_column(body, {*runs.values(), picks}, shape);
}

static void put_storage(Writer &body, const Selection &rows, const Shape &shape)
{
    Selection stored(*static_cast<const arrow::ExtensionArray &>(rows.array).storage(), rows.first,
                     rows.count);
    stored.picks = rows.picks;
    put_column(body, stored, shape);
}

void put_column(Writer &body, const Selection &rows, const Shape &shape)
{
    switch (rows.array.type_id()) {
    case Type::EXTENSION:
        return put_storage(body, rows, shape);
    case Type::DICTIONARY:
        return put_dictionary(body, rows, shape);
    case Type::RUN_END_ENCODED:
        return put_runs(body, rows, shape);
    case Type::LIST:
    case Type::MAP:
        return put_lists<arrow::ListArray>(body, rows, shape);
    case Type::LARGE_LIST:
        return put_lists<arrow::LargeListArray>(body, rows, shape);
    case Type::LIST_VIEW:
        return put_lists<arrow::ListViewArray>(body, rows, shape);
    case Type::LARGE_LIST_VIEW:
        return put_lists<arrow::LargeListViewArray>(body, rows, shape);
    case Type::FIXED_SIZE_LIST:
        return put_lists<arrow::FixedSizeListArray>(body, rows, shape);
    case Type::STRUCT:
        put_column_start(body, rows, false);
        return put_fields(body, static_cast<const arrow::StructArray &>(rows.array), same_rows(rows), shape);
    default:
        return put_scalars(body, rows, shape);
    }
}
