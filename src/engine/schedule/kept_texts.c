#include "engine/schedule/kept_texts.h"

#include "engine/schedule/buffers.h"

#define GROWTH 8
#define FREE_WORDS (1 << 19)

void kept_texts_open(Query *query, Task *task)
{
    KeptTexts *kept = task->kept;
    if (!kept)
        return;
    if (kept->buffer.size == 0)
        kept->capacity = MIN(MAX(kept->capacity, FREE_WORDS), query_room(query) / 4 / sizeof(u64) + 1);
    buffer_allocate(query, &kept->buffer, kept->capacity * sizeof(u64) + TEXT_PADDING);
}

bool kept_texts_close(Query *query, Task *task, bool filled)
{
    KeptTexts *kept = task->kept;
    if (!kept)
        return false;
    if (filled) {
        buffer_shrink(query, &kept->buffer, task->outcome.kept * sizeof(u64) + TEXT_PADDING);
        kept->buffer.address = NULL; /* the query still owns it, and the next partition needs its own */
        return false;
    }
    buffer_free(query, &kept->buffer);
    if (task->outcome.kept <= kept->capacity)
        return false;
    u64 affordable = query_room(query) / 4 * 3 / sizeof(u64);
    kept->capacity =
        MAX(MIN(GROWTH * kept->capacity, affordable), MAX(kept->capacity / 2 * 3, task->outcome.kept));
    return true;
}
