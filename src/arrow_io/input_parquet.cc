/* Reads a row group a page at a time, with a reader for each field so that an error can name it. */
#include <arrow/array.h>
#include <arrow/io/file.h>
#include <arrow/record_batch.h>
#include <parquet/arrow/reader.h>

#include "arrow_io/failure.h"
#include "arrow_io/input.h"
#include "arrow_io/int96.h"

static constexpr int64_t READ_BUFFER_BYTES = 64 << 10;
static constexpr int64_t MOST_DECODED_BYTES = 16 << 20;

namespace
{

class ParquetInput : public ArrowInput
{
  public:
    ParquetInput(const std::string &path, Nanoseconds nanoseconds);
    std::vector<FilePiece> pieces() override;
    void read(int piece, const std::vector<int> &fields, BatchSender &sender) override;

  private:
    std::unique_ptr<arrow::RecordBatchReader> open_field(int piece, const Shape &shape);

    std::unique_ptr<parquet::arrow::FileReader> reader;
    std::shared_ptr<parquet::FileMetaData> metadata;
    Int96Repairs repairs; /* of the piece that is being read */
};

} // namespace

/* As nanoseconds, INT96 would wrap around outside the years 1677 to 2262. */
ParquetInput::ParquetInput(const std::string &path, Nanoseconds nanoseconds)
{
    parquet::ReaderProperties pages;
    pages.enable_buffered_stream();
    pages.set_buffer_size(READ_BUFFER_BYTES);
    pages.set_page_checksum_verification(true);

    parquet::ArrowReaderProperties arrays;
    arrays.set_pre_buffer(false);
    arrays.set_coerce_int96_timestamp_unit(arrow::TimeUnit::MICRO);

    parquet::arrow::FileReaderBuilder builder;
    check(builder.Open(check(arrow::io::ReadableFile::Open(path)), pages));
    reader = check(builder.properties(arrays)->Build());
    metadata = reader->parquet_reader()->metadata();

    std::shared_ptr<arrow::Schema> schema;
    check(reader->GetSchema(&schema));
    shapes = shapes_of(*schema, metadata->schema(), nanoseconds);
}

std::vector<FilePiece> ParquetInput::pieces()
{
    std::vector<FilePiece> groups;
    for (int number = 0; number < metadata->num_row_groups(); number++) {
        auto group = metadata->RowGroup(number);
        if (group->num_rows() < 0)
            throw Failure{FAILURE_BAD_FILE, "a row group has a negative number of rows"};

        u64 bytes = 0;
        for (int leaf = 0; leaf < group->num_columns(); leaf++)
            bytes += group->ColumnChunk(leaf)->total_compressed_size();
        groups.push_back({static_cast<u64>(group->num_rows()), bytes});
    }
    return groups;
}

std::unique_ptr<arrow::RecordBatchReader> ParquetInput::open_field(int piece, const Shape &shape)
{
    for (int leaf : shape.leaves)
        if (metadata->schema()->Column(leaf)->physical_type() == parquet::Type::INT96)
            int96_check(
                static_cast<parquet::Int96Reader &>(*reader->parquet_reader()->RowGroup(piece)->Column(leaf)),
                shape.nanoseconds, repairs);
    return check(reader->GetRecordBatchReader({piece}, shape.leaves));
}

/* The full check is for the indices of a dictionary. Arrow has built all offsets itself. */
static std::shared_ptr<arrow::Array> next_values(arrow::RecordBatchReader &field, int64_t rows)
{
    auto batch = check(field.Next());
    if (!batch || batch->num_rows() != rows)
        throw Failure{FAILURE_BAD_FILE, "it has fewer values than its row group has rows"};

    auto values = batch->column(0);
    check(values->type_id() == arrow::Type::DICTIONARY ? values->ValidateFull() : values->Validate());
    return values;
}

void ParquetInput::read(int piece, const std::vector<int> &fields, BatchSender &sender)
{
    std::vector<std::unique_ptr<arrow::RecordBatchReader>> readers;
    repairs.clear();
    for (int field : fields)
        readers.push_back(in_column(shapes[field].name, [&] { return open_field(piece, shapes[field]); }));

    auto group = metadata->RowGroup(piece);
    int64_t row_bytes =
        std::max<int64_t>(group->total_byte_size() / std::max<int64_t>(group->num_rows(), 1), 1);
    for (int64_t left = group->num_rows(), rows; left > 0; left -= rows) {
        rows = std::min({left, sender.batch_rows(), MOST_DECODED_BYTES / row_bytes + 1});
        reader->set_batch_size(rows);

        arrow::ArrayVector columns;
        for (size_t i = 0; i < fields.size(); i++)
            columns.push_back(
                in_column(shapes[fields[i]].name, [&] { return next_values(*readers[i], rows); }));
        for (size_t i = 0; !repairs.empty() && i < columns.size(); i++)
            int96_repair(*columns[i]->data(), repairs);
        sender.send(columns, rows);
    }
}

std::unique_ptr<ArrowInput> open_parquet(const std::string &path, Nanoseconds nanoseconds)
{
    return std::make_unique<ParquetInput>(path, nanoseconds);
}
