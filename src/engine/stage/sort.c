/* Turns keys into digits no wider than their actual range, and packs those into words for a radix sort. */
#include "engine/stage/sort.h"

#include "engine/runtime/workers.h"
#include "engine/stage/radix.h"
#include "engine/stage/text_ranks.h"
#include "common/plane/plane.h"

#define SIGN_BIT (1ULL << 63)
#define BYTES_PER_SORTED_ROW 64 /* roughly, for each key */
#define SLICE_ROWS 32768

typedef struct Sorter {
    Query *query;
    const HostRows *rows;
    u64 count;
    Sorted sorted;
} Sorter;

/* A digit while it is being made. Its `values` rise with the key. */
typedef struct Digit {
    u64 *values;
    const u64 *nulls; /* optional; those rows all get 0 */
    bool descending;
    u64 *ends; /* the least and the greatest of each slice */
    u64 least;
    u64 greatest;
} Digit;

static void measure_digit(void *context, u64 first, u64 end)
{
    const Digit digit = *(Digit *)context;
    u64 least = ~0ULL, greatest = 0;
    for (u64 row = first; row < end; row++) {
        if (digit.nulls && digit.nulls[row])
            continue;
        least = MIN(least, digit.values[row]);
        greatest = MAX(greatest, digit.values[row]);
    }
    digit.ends[first / SLICE_ROWS * 2] = least;
    digit.ends[first / SLICE_ROWS * 2 + 1] = greatest;
}

static void count_from_start(void *context, u64 first, u64 end)
{
    const Digit digit = *(Digit *)context;
    for (u64 row = first; row < end; row++)
        digit.values[row] = digit.nulls && digit.nulls[row] ? 0
                            : digit.descending              ? digit.greatest - digit.values[row]
                                                            : digit.values[row] - digit.least;
}

static void add_digit(Sorter *sorter, u32 key, u64 *values, const u64 *nulls, bool descending)
{
    Query *query = sorter->query;
    u64 slices = howmany(sorter->count, SLICE_ROWS);
    Digit digit = {values, nulls, descending, NEW(query, u64, 2 * slices), .least = ~0ULL};
    workers_run_slices(query->threads, sorter->count, SLICE_ROWS, measure_digit, &digit);
    for (u64 slice = 0; slice < slices; slice++) {
        digit.least = MIN(digit.least, digit.ends[2 * slice]);
        digit.greatest = MAX(digit.greatest, digit.ends[2 * slice + 1]);
    }
    if (digit.least >= digit.greatest)
        return;
    workers_run_slices(query->threads, sorter->count, SLICE_ROWS, count_from_start, &digit);
    PUSH(query, sorter->sorted.digits, sorter->sorted.digit_count,
         (SortDigit){values, bits_for(digit.greatest - digit.least), key});
}

static u64 *read_nulls(const Sorter *sorter, u32 column)
{
    return (u64 *)host_rows_read_all(sorter->rows, column, FIELD_NULL);
}

static void order_floats(void *values, u64 first, u64 end)
{
    for (u64 *value = (u64 *)values + first; value < (u64 *)values + end; value++)
        *value = (u64)float_order((i64)*value) ^ SIGN_BIT;
}

static void order_integers(void *values, u64 first, u64 end)
{
    for (u64 *value = (u64 *)values + first; value < (u64 *)values + end; value++)
        *value ^= SIGN_BIT;
}

static u64 *read_narrow_numbers(const Sorter *sorter, u32 column)
{
    i64 *values = host_rows_read_all(sorter->rows, column, FIELD_VALUE);
    workers_run_slices(
        sorter->query->threads, sorter->count, SLICE_ROWS,
        is_float(sorter->rows->stored->columns[column].form.type) ? order_floats : order_integers, values);
    return (u64 *)values;
}

/* The low or high half of each number's distance from the least that its field can hold. */
static u64 *read_halves(const Sorter *sorter, u32 column, u32 shift)
{
    u128 least = (u128)sorter->rows->stored->columns[column].fields[FIELD_VALUE].min;
    u64 *values = NEW(sorter->query, u64, sorter->count);
    for (u64 row = 0; row < sorter->count; row++)
        values[row] = (u64)(((u128)host_rows_read(sorter->rows, row, column, FIELD_VALUE) - least) >> shift);
    return values;
}

static void add_key(Sorter *sorter, u32 index, const SortKey *key)
{
    const StoredColumn *stored = &sorter->rows->stored->columns[key->column];
    const Field *field = &stored->fields[FIELD_VALUE];
    bool descending = key->flags & SORT_DESCENDING;
    const u64 *nulls = NULL;
    if (stored->fields[FIELD_NULL].max > 0) {
        nulls = read_nulls(sorter, key->column);
        add_digit(sorter, index, read_nulls(sorter, key->column), NULL, key->flags & SORT_NULLS_FIRST);
    }
    if (stored->form.type == TYPE_BYTES) {
        add_digit(sorter, index, text_ranks(sorter->rows, key), nulls, descending);
    } else if (fits_64(field->min, field->max)) {
        add_digit(sorter, index, read_narrow_numbers(sorter, key->column), nulls, descending);
    } else {
        add_digit(sorter, index, read_halves(sorter, key->column, 64), nulls, descending);
        add_digit(sorter, index, read_halves(sorter, key->column, 0), nulls, descending);
    }
}

/* The digits from `first` to `end`, as the keys of `items`. */
typedef struct Word {
    RadixItem *items;
    const SortDigit *first;
    const SortDigit *end;
} Word;

static void pack_word(void *context, u64 first, u64 end)
{
    const Word word = *(Word *)context;
    for (RadixItem *item = word.items + first; item < word.items + end; item++) {
        u64 key = word.first->values[item->position];
        for (const SortDigit *digit = word.first + 1; digit < word.end; digit++)
            key = key << digit->bits | digit->values[item->position];
        item->key = key;
    }
}

/* Sorts by as many of the digits before `end` as fit one word. Returns the first of them. */
static u32 sort_by_last_word(const Sorter *sorter, RadixItem *items, u32 end)
{
    const SortDigit *digits = sorter->sorted.digits;
    u32 first = end;
    for (u32 bits = 0; first > 0 && bits + digits[first - 1].bits <= 64;)
        bits += digits[--first].bits;
    workers_run_slices(sorter->query->threads, sorter->count, SLICE_ROWS, pack_word,
                       &(Word){items, digits + first, digits + end});
    radix_sort(sorter->query, items, sorter->count);
    return first;
}

Sorted rows_sort(const HostRows *rows, const SortKey *keys, u32 key_count)
{
    Query *query = rows->run->query;
    Sorter sorter = {query, rows, rows->stored->count, .sorted.count = rows->stored->count};
    if (sorter.count > ~0U || sorter.count * key_count > host_pool.budget / 2 / BYTES_PER_SORTED_ROW)
        query_out_of_memory(query, &host_pool);
    for (u32 i = 0; i < key_count && sorter.count > 1; i++)
        add_key(&sorter, i, &keys[i]);

    RadixItem *items = NEW(query, RadixItem, 2 * sorter.count);
    for (u64 i = 0; i < sorter.count; i++)
        items[i].position = (u32)i;
    for (u32 end = sorter.sorted.digit_count; end > 0;)
        end = sort_by_last_word(&sorter, items, end);

    sorter.sorted.positions = NEW(query, u32, sorter.count);
    for (u64 i = 0; i < sorter.count; i++)
        sorter.sorted.positions[i] = items[i].position;
    return sorter.sorted;
}

static bool tie(const Sorted *sorted, u32 a, u32 b, u32 key_count)
{
    for (u32 i = 0; i < sorted->digit_count && sorted->digits[i].key < key_count; i++)
        if (sorted->digits[i].values[a] != sorted->digits[i].values[b])
            return false;
    return true;
}

/* Steps double and then halve, so a long run costs few looks at rows that lie far apart. */
u64 sorted_run_end(const Sorted *sorted, u64 first, u32 key_count)
{
    const u32 *positions = sorted->positions;
    u64 last = first, step = 1;
    for (; last + step < sorted->count && tie(sorted, positions[first], positions[last + step], key_count);
         step *= 2)
        last += step;
    while (step /= 2)
        if (last + step < sorted->count && tie(sorted, positions[first], positions[last + step], key_count))
            last += step;
    return last + 1;
}
