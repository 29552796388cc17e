/* strata-arrow: reads and writes Parquet and Arrow files for one backend, which a bad file then cannot crash.
 */
#include <malloc.h>
#include <sys/resource.h>

#include <arrow/buffer.h>
#include <arrow/io/file.h>

#include "arrow_io/failure.h"
#include "arrow_io/input.h"
#include "arrow_io/items.h"
#include "arrow_io/output.h"

/* Room for a few copies of the longest row. */
static constexpr rlim_t MEMORY_LIMIT = 8ULL << 30;
static constexpr int KEPT_FREE_BYTES = 32 << 20;

static std::unique_ptr<ArrowInput> input;
static BatchSender sender;

/* Arrow's own allocators reserve address space, which would count against the limit. */
static void limit_memory()
{
    rlimit limit = {};
    getrlimit(RLIMIT_DATA, &limit);
    limit.rlim_cur = std::min(limit.rlim_cur, MEMORY_LIMIT);
    setrlimit(RLIMIT_DATA, &limit);
    setenv("ARROW_DEFAULT_MEMORY_POOL", "system", true);

    /* Each batch takes what the last one freed, without fresh pages. */
    mallopt(M_MMAP_THRESHOLD, KEPT_FREE_BYTES);
    mallopt(M_TRIM_THRESHOLD, 2 * KEPT_FREE_BYTES);
}

static std::unique_ptr<ArrowInput> open_input(FileFormat format, const std::string &path,
                                              Nanoseconds nanoseconds)
{
    std::string start = check(check(arrow::io::ReadableFile::Open(path))->Read(8))->ToString();
    if (format == FORMAT_PARQUET || (format == FORMAT_BY_CONTENT && start.starts_with("PAR")))
        return open_parquet(path, nanoseconds);
    if (start.starts_with("ARROW1") || start.starts_with("FEA1"))
        return open_ipc_file(path, nanoseconds);
    if (start.starts_with("\xff\xff\xff\xff"))
        return open_ipc_stream(path, nanoseconds);
    if (start.empty())
        throw Failure{FAILURE_BAD_FILE, "it is empty"};
    if (format == FORMAT_ARROW)
        throw Failure{FAILURE_BAD_FILE, "it is not an Arrow file"};
    throw Failure{
        FAILURE_BAD_FILE, "it is neither a Parquet file nor an Arrow file",
        "A text file needs the option \"format csv\" or \"format text\", and must not be compressed."};
}

static ExchangeMessage answer_open(Reader &request, Writer &answer)
{
    auto format = static_cast<FileFormat>(take_item<u64>(request));
    auto nanoseconds = static_cast<Nanoseconds>(take_item<u64>(request));
    input = open_input(format, take_string(request), nanoseconds);
    sender = {};
    put_shapes(answer, input->shapes);
    return EXCHANGE_SCHEMA;
}

static ExchangeMessage answer_list(Writer &answer)
{
    std::vector<FilePiece> pieces = input->pieces();
    put_item<u64>(answer, pieces.size());
    std::copy(pieces.begin(), pieces.end(), put_items<FilePiece>(answer, pieces.size()));
    return EXCHANGE_PIECES;
}

static ExchangeMessage answer_read(Reader &request)
{
    auto piece = static_cast<int>(take_item<u64>(request));
    std::vector<int> fields(take_item<u64>(request));
    std::vector<const Shape *> shapes;
    for (int &field : fields) {
        field = static_cast<int>(take_item<u64>(request));
        shapes.push_back(&input->shapes.at(field));
    }
    sender.start(shapes);
    input->read(piece, fields, sender);
    return EXCHANGE_END;
}

static ExchangeMessage answer_create(Reader &request)
{
    auto format = static_cast<FileFormat>(take_item<u64>(request));
    std::string path = take_string(request);
    write_output(format, path, take_shapes(request));
    return EXCHANGE_END;
}

static ExchangeMessage answer_next(Writer &answer)
{
    Reader request;
    switch (backend_receive(&request)) {
    case EXCHANGE_OPEN:
        return answer_open(request, answer);
    case EXCHANGE_LIST:
        return answer_list(answer);
    case EXCHANGE_READ:
        return answer_read(request);
    case EXCHANGE_CREATE:
        return answer_create(request);
    default:
        throw std::logic_error("the backend sent an unknown message");
    }
}

static void report(const Failure &failure)
{
    Writer body = {};
    put_item(body, ExchangeFailure{failure.cause, failure.error_number, static_cast<u64>(failure.row + 1)});
    put_string(body, failure.column);
    put_string(body, failure.text);
    put_string(body, failure.hint);
    backend_send(EXCHANGE_FAILED, &body);
}

int main()
{
    limit_memory();
    try {
        for (;;) {
            Writer answer = {};
            backend_send(answer_next(answer), &answer);
        }
    } catch (...) {
        report(current_failure());
    }

    /* The backend may still send. It ends the program by closing the socket. */
    for (Reader ignored;;)
        backend_receive(&ignored);
}
