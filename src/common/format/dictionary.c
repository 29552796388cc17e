/* Finds a column's distinct strings by hashing, and gives up once they prove to be near-unique. */
#include "common/format/dictionary.h"

#include <stdlib.h>
#include <string.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

/* Up to this many distinct values get a dictionary even if none repeats. */
#define ALWAYS_DICTIONARY_ENTRIES 4096

typedef struct Distinct {
    u64 key; /* a hash; while sorting, eight bytes of the string */
    const char *bytes;
    u32 length;
    u32 arrival;
} Distinct;

typedef struct DistinctSet {
    Distinct *values;
    u32 *slots; /* 1 + a position in `values`, or 0 */
    u32 slot_mask;
    u32 count;
    u32 limit;
} DistinctSet;

static bool is_null(const ColumnValues *values, u32 row)
{
    return values->nulls && values->nulls[row];
}

/* Returns the string's position in order of arrival, or -1 if the set is full. */
static i64 distinct_add(DistinctSet *set, const char *bytes, u32 length)
{
    u64 hash = XXH3_64bits(bytes, length);
    u32 slot = hash & set->slot_mask;
    for (; set->slots[slot]; slot = (slot + 1) & set->slot_mask) {
        const Distinct *seen = &set->values[set->slots[slot] - 1];
        if (seen->key == hash && seen->length == length && memcmp(seen->bytes, bytes, length) == 0)
            return seen->arrival;
    }
    if (set->count == set->limit)
        return -1;
    set->values[set->count] = (Distinct){hash, bytes, length, set->count};
    set->slots[slot] = ++set->count;
    return set->count - 1;
}

static bool collect_distinct(DistinctSet *set, const ColumnValues *values, i64 *codes)
{
    const char *bytes = values->bytes ? values->bytes : "";
    for (u32 row = 0; row < values->rows; row++) {
        codes[row] = is_null(values, row) ? 0
                                          : distinct_add(set, bytes + values->offsets[row],
                                                         values->offsets[row + 1] - values->offsets[row]);
        if (codes[row] < 0)
            return false;
    }
    return true;
}

static int compare_distinct(const void *left, const void *right)
{
    const Distinct *a = left;
    const Distinct *b = right;
    if (a->key != b->key)
        return a->key < b->key ? -1 : 1;
    int order = memcmp(a->bytes, b->bytes, a->length < b->length ? a->length : b->length);
    return order ? order : (a->length > b->length) - (a->length < b->length);
}

static void sort_distinct(Distinct *values, u32 count)
{
    u32 shared = count ? values[0].length : 0;
    for (u32 i = 1; i < count && shared; i++) {
        u32 same = 0;
        while (same < shared && same < values[i].length && values[i].bytes[same] == values[0].bytes[same])
            same++;
        shared = same;
    }
    for (u32 i = 0; i < count; i++) {
        values[i].key = 0;
        for (u64 at = shared; at < shared + sizeof(u64); at++)
            values[i].key = values[i].key << 8 | (at < values[i].length ? (u8)values[i].bytes[at] : 0);
    }
    qsort(values, count, sizeof(Distinct), compare_distinct);
}

static bool list_distinct(EntryList *list, DistinctSet *set, u32 rows)
{
    u32 *ranks = set->slots;
    sort_distinct(set->values, set->count);
    list->count = set->count;
    for (u32 i = 0; i < set->count; i++) {
        ranks[set->values[i].arrival] = i;
        list->offsets[i + 1] = list->offsets[i] + set->values[i].length;
    }
    for (u32 row = 0; row < rows; row++)
        list->codes[row] = ranks[list->codes[row]];

    /* A huge value comes in a chunk of its own, and is not worth a copy. */
    if (set->count == 1) {
        list->bytes = set->values[0].bytes;
        return true;
    }
    list->bytes = list->own_bytes = malloc(list->offsets[list->count] + 1ULL);
    for (u32 i = 0; list->own_bytes && i < set->count; i++)
        memcpy(list->own_bytes + list->offsets[i], set->values[i].bytes, set->values[i].length);
    return list->own_bytes != NULL;
}

static bool list_rows(EntryList *list, const ColumnValues *values)
{
    const u32 *offsets = values->offsets;
    bool contiguous = true;
    free(list->codes);
    list->codes = NULL;
    list->count = values->rows;
    for (u32 row = 0; row < values->rows; row++) {
        list->offsets[row + 1] =
            list->offsets[row] + (is_null(values, row) ? 0 : offsets[row + 1] - offsets[row]);
        contiguous &= list->offsets[row + 1] == offsets[row + 1] - offsets[0];
    }
    if (contiguous) {
        list->bytes = values->bytes + offsets[0];
        return true;
    }
    list->bytes = list->own_bytes = malloc(list->offsets[list->count] + 1ULL);
    for (u32 row = 0; list->own_bytes && row < values->rows; row++)
        if (!is_null(values, row))
            memcpy(list->own_bytes + list->offsets[row], values->bytes + offsets[row],
                   offsets[row + 1] - offsets[row]);
    return list->own_bytes != NULL;
}

bool entry_list_build(EntryList *list, const ColumnValues *values)
{
    u32 rows = values->rows;
    DistinctSet set = {.limit = rows < ALWAYS_DICTIONARY_ENTRIES ? rows : ALWAYS_DICTIONARY_ENTRIES};
    set.limit = rows / 2 > set.limit ? rows / 2 : set.limit;
    set.slot_mask = (u32)low_bits(bits_for(set.limit) + 1);
    set.values = malloc((set.limit + 1ULL) * sizeof(Distinct));
    set.slots = calloc(set.slot_mask + 1ULL, sizeof(u32));
    *list = (EntryList){.offsets = malloc((rows + 1ULL) * sizeof(u32)),
                        .codes = malloc((rows + 1ULL) * sizeof(i64))};

    bool built = set.values && set.slots && list->offsets && list->codes;
    if (built) {
        list->offsets[0] = 0;
        built = collect_distinct(&set, values, list->codes) ? list_distinct(list, &set, rows)
                                                            : list_rows(list, values);
    }
    free(set.values);
    free(set.slots);
    return built;
}

void entry_list_free(EntryList *list)
{
    free(list->offsets);
    free(list->own_bytes);
    free(list->codes);
}
