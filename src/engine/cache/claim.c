#include "engine/cache/claim.h"

#include <unistd.h>

#include "engine/runtime/clock.h"

#define CLAIM_POLL_US 1000

struct EntryClaim {
    Id128 key;
    const Request *request;
    LIST_ENTRY(EntryClaim) link;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static LIST_HEAD(, EntryClaim) claims = LIST_HEAD_INITIALIZER(claims);

static void withdraw(void *held)
{
    EntryClaim *claim = held;
    pthread_mutex_lock(&lock);
    LIST_REMOVE(claim, link);
    pthread_mutex_unlock(&lock);
}

static bool try_to_stake(EntryClaim *claim)
{
    bool is_free = true;
    double now = clock_ms();
    const EntryClaim *other;
    pthread_mutex_lock(&lock);
    LIST_FOREACH (other, &claims, link)
        is_free &= !id_equal(other->key, claim->key) || request_is_stalled(other->request, now);
    if (is_free)
        LIST_INSERT_HEAD(&claims, claim, link);
    pthread_mutex_unlock(&lock);
    return is_free;
}

void *entry_find_or_claim(Query *query, Id128 key, EntryClaim **claim)
{
    void *entry = query_find_entry(query, key);
    if (entry)
        return entry;
    double start = clock_ms();
    *claim = NEW(query, EntryClaim, 1);
    **claim = (EntryClaim){key, query->request};
    while (!try_to_stake(*claim)) {
        usleep(CLAIM_POLL_US);
        if (query_cancelled(query))
            query_end(query, ENDED_DISCONNECTED);
    }
    query_own(query, withdraw, *claim);
    query->statistics.load_ms += clock_ms() - start;
    entry = query_find_entry(query, key);
    if (entry)
        query_drop(query, *claim);
    return entry;
}
