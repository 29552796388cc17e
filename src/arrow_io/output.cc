/* The file's name and its durability are the backend's business. */
#include "arrow_io/output.h"

#include <arrow/io/buffered.h>
#include <arrow/io/file.h>
#include <arrow/ipc/writer.h>
#include <arrow/table.h>
#include <parquet/arrow/writer.h>

#include "arrow_io/failure.h"
#include "arrow_io/items.h"
#include "arrow_io/take_column.h"

using Schema = std::shared_ptr<arrow::Schema>;
using Stream = std::shared_ptr<arrow::io::OutputStream>;

static constexpr int64_t WRITE_BUFFER_BYTES = 1 << 20;

/* Answering first lets the backend gather its next batch while this one is written. */
template <typename Write> static void take_batches(const Schema &schema, const Shapes &shapes, Write write)
{
    for (Reader body; backend_receive(&body) == EXCHANGE_BATCH;) {
        Writer nothing = {};
        backend_send(EXCHANGE_TAKEN, &nothing);

        auto rows = static_cast<int64_t>(take_item<u64>(body));
        arrow::ArrayVector columns;
        for (const Shape &shape : shapes)
            columns.push_back(in_column(shape.name, [&] { return take_column(body, shape, rows); }));
        check(write(*arrow::Table::Make(schema, columns, rows)));
    }
}

static void write_parquet(const Stream &stream, const Schema &schema, const Shapes &shapes)
{
    auto pages = parquet::WriterProperties::Builder()
                     .compression(arrow::Compression::SNAPPY)
                     ->enable_store_decimal_as_integer()
                     ->enable_page_checksum()
                     ->build();
    auto arrays = parquet::ArrowWriterProperties::Builder().store_schema()->build();
    auto writer =
        check(parquet::arrow::FileWriter::Open(*schema, arrow::default_memory_pool(), stream, pages, arrays));
    take_batches(schema, shapes,
                 [&](const arrow::Table &rows) { return writer->WriteTable(rows, rows.num_rows()); });
    check(writer->Close());
}

static void write_ipc(FileFormat format, const Stream &stream, const Schema &schema, const Shapes &shapes)
{
    auto writer = check(format == FORMAT_ARROW ? arrow::ipc::MakeFileWriter(stream, schema)
                                               : arrow::ipc::MakeStreamWriter(stream, schema));
    take_batches(schema, shapes, [&](const arrow::Table &rows) { return writer->WriteTable(rows); });
    check(writer->Close());
}

void write_output(FileFormat format, const std::string &path, const Shapes &shapes)
{
    arrow::FieldVector fields;
    for (const Shape &shape : shapes)
        fields.push_back(field_of(shape));

    Stream stream = check(arrow::io::BufferedOutputStream::Create(
        WRITE_BUFFER_BYTES, arrow::default_memory_pool(), check(arrow::io::FileOutputStream::Open(path))));
    if (format == FORMAT_PARQUET)
        write_parquet(stream, arrow::schema(fields), shapes);
    else
        write_ipc(format, stream, arrow::schema(fields), shapes);
    check(stream->Close());
}
