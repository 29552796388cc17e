/*
 * Messages arrive whole, and damaged ones are refused or safe to use. Given a folder, also saves sound
 * queries there, to start the fuzzer from.
 */
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "test/unit/check.h"
#include "test/unit/messages.h"

#define TRIALS 100000

static void write_store_target(Writer *writer)
{
    StoreTarget target = {
        .width = 1, .condition = NONE, .min_rows = 1, .value_overhead = 9, .max_segment_bytes = 99};
    writer_put(writer, &target, sizeof(target));
    writer_put(writer, &(StoreColumn){.encoding = NONE}, sizeof(StoreColumn));
}

/* A filtered table, joined with itself and counted by key; the median of the key; sorted, and cut
 * or stored. */
static Writer sound_query(bool stored)
{
    enum {
        KEY,
        LIMIT,
        IS_SMALL,
        ONE
    };
    i32 lists[] = {TYPE_EXACT, KEY, LIMIT, KEY, ONE, 0, AGGREGATE_COUNT, 0, 0, 0, 0, NONE};
    Span key = {1, 1};
    Span key_and_one = {3, 2};
    ProgramExpr exprs[] = {[KEY] = {EXPR_COLUMN, TYPE_EXACT},
                           [LIMIT] = {EXPR_PARAM, TYPE_EXACT},
                           [IS_SMALL] = {EXPR_LT, TYPE_BOOL, {1, 2}},
                           [ONE] = {EXPR_LITERAL, TYPE_EXACT, .value = 1}};
    Step steps[] = {{STEP_FILTER, IS_SMALL},
                    {STEP_INNER, NONE, 0, key, {5, 1}, .mark = NONE},
                    {STEP_REPEAT, NONE, .keys = key}};
    Pipeline pipelines[] = {{0, NONE, {0, 1}, key, .gate = NONE},
                            {0, NONE, {1, 1}, key_and_one, .gate = 0},
                            {NONE, 1, {2, 1}, key_and_one, .gate = NONE},
                            {NONE, 2, {0}, key, .gate = NONE}};
    Stage stages[] = {{STAGE_ROWS, {0, 1}, .limit = NONE},
                      {STAGE_GROUPS, {1, 1}, 1, {6, 1}, .limit = NONE},
                      {STAGE_ROWS, {2, 1}, .limit = NONE, .in_scan_order = true},
                      {STAGE_ROWS, {3, 1}, .order = {9, SORT_KEY_WORDS}, .limit = stored ? NONE : 0}};
    Source sources[] = {{SOURCE_TABLE, {0, 1}}};
    Program program = {.param_count = 1};
#define SET_ARRAY(Type, name, count) (program.name = (name), program.count = LENGTH_OF(name));
    PROGRAM_ARRAYS(SET_ARRAY)

    RowsBuilder builder = {.width = 2};
    rows_add(&builder, value_from_exact(250, 2));
    rows_add_bytes(&builder, "text", 4);
    rows_end_row(&builder);
    Rows rows = rows_built(&builder);

    Writer writer = {0};
    u64 table[] = {1, random_next(), random_next(), random_next(), random_next()};
    writer_put(&writer, &(QueryHeader){.version = PROTOCOL_VERSION}, sizeof(QueryHeader));
    program_write(&writer, &program);
    rows_write(&writer, &rows);
    writer_put(&writer, table, sizeof(table)); /* one part: its version and its column's two keys */
    if (stored)
        write_store_target(&writer);
    rows_builder_free(&builder);
    return writer;
}

static void test_damaged_queries(const Writer *sound)
{
    static const i32 edges[] = {NONE, 0, 1, 2, 3, 9, 0x7fffffff, -0x7fffffff - 1};
    u32 accepted = 0;
    CHECK(check_safe_to_run(sound->data, sound->size));
    for (u32 trial = 0; trial < TRIALS; trial++) {
        check_case("trial %u", trial);
        u64 size = random_below(20) ? sound->size : sizeof(i32) + random_below(sound->size - sizeof(i32));
        i32 *words = malloc(size);
        CHECK(words);
        memcpy(words, sound->data, size);
        for (u32 changes = 1 + random_below(3); changes > 0; changes--)
            words[random_below(size / sizeof(i32))] = edges[random_below(LENGTH_OF(edges))];
        accepted += check_safe_to_run(words, size);
        free(words);
    }
    CHECK(accepted > TRIALS / 20 && accepted < TRIALS / 2);
}

static void fill_randomly(Writer *body, u64 size)
{
    while (body->size < size)
        writer_put_u64(body, random_next());
}

static bool holds(const Message *message, MessageKind kind, const Writer *body)
{
    return message->kind == kind && message->body.size == body->size &&
           (body->size == 0 || memcmp(message->body.data, body->data, body->size) == 0);
}

/* A body that outgrows the window travels as a descriptor, whether or not the window has been used. */
static void test_bodies_arrive_whole(MessageKind kind, u32 panes)
{
    static const u64 sizes[] = {2 * MAX_INLINE_BYTES, 0, 8, 40000, 2 * MAX_INLINE_BYTES, 8, 16, 24};
    int ends[2];
    CHECK(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);
    Channel sender = {.socket = ends[0], .descriptor = -1};
    Channel receiver = {.socket = ends[1], .descriptor = -1};
    Message message = {0};
    Writer last = {0};
    for (u32 i = 0; i < LENGTH_OF(sizes); i++) {
        check_case("%llu bytes, %u panes", sizes[i], panes);
        Writer body = {0};
        u64 pane_bytes = i < 6 ? MAX_INLINE_BYTES / 2 : MAX_INLINE_BYTES; /* which replaces the window */
        if (panes)
            message_write_in_window(&sender, &body, pane_bytes, panes);
        fill_randomly(&body, sizes[i]);
        CHECK(body.borrowed == (panes && sizes[i] <= pane_bytes));
        CHECK(i == 0 || holds(&message, kind, &last));
        CHECK(message_send(&sender, kind, &body) && message_receive(&receiver, &message));
        CHECK(holds(&message, kind, &body));
        CHECK(panes > 1 || message_keep(&message));
        last.size = 0;
        writer_append(&last, body.data, body.size);
        writer_free(&body);
    }
    writer_free(&last);
    close(ends[0]);
    CHECK(!message_receive(&receiver, &message));
    close(ends[1]);
    window_close(&sender.own_window);
    window_close(&receiver.peer_window);
}

static void test_broken_frames(void)
{
    check_case("frames");
    u64 frames[] = {MESSAGE_STATUS, 0, MESSAGE_ROWS, 8, 42, MESSAGE_ROWS, 1ULL << 40};
    CHECK(check_safe_to_receive(frames, sizeof(frames)) == 2);
    CHECK(check_safe_to_receive(frames, 5 * sizeof(u64) - 1) == 1);
    CHECK(check_safe_to_receive(frames, 3) == 0);
    u64 in_no_window[] = {1ULL << 32 | MESSAGE_ROWS, 8};
    CHECK(check_safe_to_receive(in_no_window, sizeof(in_no_window)) == 0);
}

int main(int argument_count, char **arguments)
{
    for (int stored = 0; stored <= 1; stored++) {
        Writer sound = sound_query(stored);
        if (argument_count > 1)
            save_seed(arguments[1], sound.data, sound.size);
        test_damaged_queries(&sound);
        writer_free(&sound);
    }
    test_bodies_arrive_whole(MESSAGE_ROWS, 0);
    test_bodies_arrive_whole(MESSAGE_RESULT, 1);
    test_bodies_arrive_whole(MESSAGE_CHUNKS, 2);
    test_broken_frames();
    return 0;
}
