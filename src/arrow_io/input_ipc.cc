/* Reads Arrow's files and streams. They are mapped, so a batch takes memory only if it is compressed. */
#include <arrow/array.h>
#include <arrow/io/file.h>
#include <arrow/ipc/reader.h>
#include <arrow/record_batch.h>

#include "arrow_io/failure.h"
#include "arrow_io/input.h"

using arrow::ipc::RecordBatchFileReader;
using arrow::ipc::RecordBatchStreamReader;
using MappedFile = std::shared_ptr<arrow::io::MemoryMappedFile>;

static MappedFile map_file(const std::string &path)
{
    return check(arrow::io::MemoryMappedFile::Open(path, arrow::io::FileMode::READ));
}

static arrow::ipc::IpcReadOptions reading(std::vector<int> fields = {})
{
    arrow::ipc::IpcReadOptions options;
    options.use_threads = false;
    options.included_fields = std::move(fields);
    return options;
}

/* Offsets and indices come straight from the file. The values of a primitive type are judged later. */
static void send_checked(const arrow::RecordBatch &batch, BatchSender &sender)
{
    check(batch.Validate());
    for (int i = 0; i < batch.num_columns(); i++)
        if (!arrow::is_primitive(batch.column(i)->type_id()))
            in_column(batch.column_name(i), [&] { check(batch.column(i)->ValidateFull()); });
    sender.send(batch.columns(), batch.num_rows());
}

namespace
{

class IpcFileInput : public ArrowInput
{
  public:
    IpcFileInput(const std::string &path, Nanoseconds nanoseconds) : file(map_file(path))
    {
        shapes =
            shapes_of(*check(RecordBatchFileReader::Open(file, reading()))->schema(), nullptr, nanoseconds);
    }

    /* Arrow tells a batch's rows only by reading it, for which one column will do. */
    std::vector<FilePiece> pieces() override
    {
        if (shapes.empty())
            return {};

        auto first_column = check(RecordBatchFileReader::Open(file, reading({0})));
        std::vector<FilePiece> batches(first_column->num_record_batches());
        for (size_t i = 0; i < batches.size(); i++)
            batches[i] = {
                static_cast<u64>(check(first_column->ReadRecordBatch(static_cast<int>(i)))->num_rows()),
                check(file->GetSize()) / batches.size()};
        return batches;
    }

    void read(int piece, const std::vector<int> &fields, BatchSender &sender) override
    {
        if (!reader || fields != read_fields)
            reader = check(RecordBatchFileReader::Open(file, reading(fields)));
        read_fields = fields;
        send_checked(*check(reader->ReadRecordBatch(piece)), sender);
    }

  private:
    MappedFile file;
    std::shared_ptr<RecordBatchFileReader> reader;
    std::vector<int> read_fields;
};

class IpcStreamInput : public ArrowInput
{
  public:
    IpcStreamInput(const std::string &path, Nanoseconds nanoseconds) : file(map_file(path))
    {
        shapes =
            shapes_of(*check(RecordBatchStreamReader::Open(file, reading()))->schema(), nullptr, nanoseconds);
    }

    std::vector<FilePiece> pieces() override
    {
        return {{0, static_cast<u64>(check(file->GetSize()))}};
    }

    /* Arrow takes the end of the file for the stream's, so it would not notice a cut between two batches. */
    void read(int, const std::vector<int> &fields, BatchSender &sender) override
    {
        check(file->Seek(0));
        auto reader = check(RecordBatchStreamReader::Open(file, reading(fields)));
        int64_t end = check(file->Tell());
        for (; auto batch = check(reader->Next()); end = check(file->Tell()))
            send_checked(*batch, sender);
        if (check(file->Tell()) - end < END_MARKER_BYTES)
            throw Failure{FAILURE_BAD_FILE, "the stream has no end marker, so it may have been cut short"};
    }

  private:
    static constexpr int64_t END_MARKER_BYTES = 8;
    MappedFile file;
};

} // namespace

std::unique_ptr<ArrowInput> open_ipc_file(const std::string &path, Nanoseconds nanoseconds)
{
    return std::make_unique<IpcFileInput>(path, nanoseconds);
}

std::unique_ptr<ArrowInput> open_ipc_stream(const std::string &path, Nanoseconds nanoseconds)
{
    return std::make_unique<IpcStreamInput>(path, nanoseconds);
}
