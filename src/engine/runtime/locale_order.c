#include "engine/runtime/locale_order.h"

#include <locale.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/param.h>

#include "engine/runtime/workers.h"

#define PLACES_PER_TASK 4096

typedef struct Merging {
    const Query *query;
    locale_t locale;
    const char **strings;
    u64 count;
    u64 run; /* the length of the sorted runs in `from` */
    const u32 *from;
    u32 *to;
    atomic_bool is_abandoned;
} Merging;

int text_compare(Text a, Text b)
{
    u32 common = MIN(text_size(a), text_size(b));
    int order = common ? memcmp(text_bytes(a), text_bytes(b), common) : 0;
    return order ? order : (text_size(a) > text_size(b)) - (text_size(a) < text_size(b));
}

static int collate(const char *a, const char *b, locale_t locale)
{
    int order = strcoll_l(a, b, locale);
    return order ? order : strcmp(a, b);
}

static bool precedes(const Merging *merging, u64 place, u64 other)
{
    return collate(merging->strings[merging->from[place]], merging->strings[merging->from[other]],
                   merging->locale) < 0;
}

/* Fills `to` from `place` to `end`, within one pair of runs. A search finds where in the runs that begins. */
static void merge_part(const Merging *merging, u64 place, u64 end)
{
    u64 start = place - place % (2 * merging->run);
    u64 middle = MIN(start + merging->run, merging->count), stop = MIN(middle + merging->run, merging->count);
    u64 left = place - MIN(place - start, stop - middle), most = MIN(place, middle);
    while (left < most) {
        u64 guess = left + (most - left) / 2;
        if (precedes(merging, middle + (place - guess) - 1, guess))
            most = guess;
        else
            left = guess + 1;
    }
    for (u64 right = middle + (place - left); place < end; place++)
        merging->to[place] =
            merging
                ->from[right < stop && (left == middle || precedes(merging, right, left)) ? right++ : left++];
}

static bool gives_up(Merging *merging, u64 first)
{
    if (!merging->is_abandoned && first && query_abandoned(merging->query, &(double){0}))
        merging->is_abandoned = true;
    return merging->is_abandoned;
}

static void compare_slice(void *context, u64 first, u64 end)
{
    Merging *merging = context;
    if (gives_up(merging, first))
        return;
    for (u64 i = first; i < end; i++)
        merging->to[i] = side_of_sign(collate(merging->strings[i], merging->strings[0], merging->locale));
}

static void merge_slice(void *context, u64 first, u64 end)
{
    Merging *merging = context;
    if (gives_up(merging, first))
        return;
    for (u64 next; first < end; first = next) {
        next = MIN(first - first % (2 * merging->run) + 2 * merging->run, end);
        merge_part(merging, first, next);
    }
}

static void release_locale(void *locale)
{
    freelocale(locale);
}

static const char **terminated_copies(Query *query, const Text *texts, u64 count)
{
    u64 size = count;
    for (u64 i = 0; i < count; i++)
        size += text_size(texts[i]);
    const char **strings = NEW(query, const char *, count);
    char *bytes = NEW(query, char, size);
    for (u64 i = 0; i < count; bytes += text_size(texts[i++]) + 1)
        strings[i] = text_size(texts[i]) ? memcpy(bytes, text_bytes(texts[i]), text_size(texts[i])) : bytes;
    return strings;
}

static locale_t open_locale(Query *query, const char *name)
{
    locale_t locale = newlocale(LC_COLLATE_MASK, name, NULL);
    if (locale)
        query_own(query, release_locale, locale);
    return locale;
}

static void run_slices(Query *query, Merging *merging, SliceWork *work)
{
    workers_run_slices(query->budget.threads, merging->count, PLACES_PER_TASK, work, merging);
    if (merging->is_abandoned)
        query_end(query, ENDED_DISCONNECTED);
}

bool compare_by_locale(Query *query, const char *name, const Text *texts, u64 count, u32 *sides)
{
    locale_t locale = open_locale(query, name);
    if (locale)
        run_slices(query,
                   &(Merging){query, locale, terminated_copies(query, texts, count), count, .to = sides},
                   compare_slice);
    return locale;
}

bool sort_by_locale(Query *query, const char *name, const Text *texts, u64 count, u32 *positions)
{
    locale_t locale = open_locale(query, name);
    if (!locale)
        return false;
    Merging merging = {query, locale, terminated_copies(query, texts, count), count};
    u32 *sorted = positions, *spare = NEW(query, u32, count);
    for (u64 i = 0; i < count; i++)
        sorted[i] = (u32)i;
    for (merging.run = 1; merging.run < count; merging.run *= 2) {
        merging.from = sorted;
        merging.to = spare;
        run_slices(query, &merging, merge_slice);
        spare = sorted;
        sorted = merging.to;
    }
    memmove(positions, sorted, count * sizeof *positions);
    return true;
}
