#include "site/busiest.h"

#include <stdlib.h>

#include <apr_hash.h>
#include <apr_strings.h>

#include "base/mutex.h"
#include "base/util.h"

#define SET_BITS 12
#define SETS (1 << SET_BITS)
#define WAYS 4
#define KEPT_ROWS 65536

typedef union {
    mxh_address_t client;
    char key[MXH_IDENTITY_SIZE];
} name_t;

/* One sender at one site in one step. */
typedef struct {
    apr_uint64_t site;
    apr_uint32_t step;
    mxh_requester_kind_t kind;
    name_t name;
    apr_uint32_t counts[2]; /* admitted, refused */
} row_t;

typedef struct {
    atomic_ullong tag; /* 0 while it is free, or being replaced */
    atomic_llong used_at;
    mxh_holder_t holder;
    row_t row;
} tally_t;

struct mxh_busiest_t {
    pthread_mutex_t mutex; /* for replacing a tally */
    mxh_table_t *kept;     /* of row_t, by tag */
    tally_t sets[SETS][WAYS];
};

_Static_assert(MXH_ADDRESS_TEXT_SIZE <= MXH_IDENTITY_SIZE, "a sender's name holds an address");

apr_size_t mxh_busiest_size(void)
{
    return sizeof(mxh_busiest_t) + mxh_table_size(KEPT_ROWS, sizeof(row_t));
}

mxh_busiest_t *mxh_busiest_init(void *memory)
{
    mxh_busiest_t *busiest = memory;

    mxh_mutex_init(&busiest->mutex);
    busiest->kept = mxh_table_init(busiest + 1, KEPT_ROWS, sizeof(row_t));
    return busiest;
}

/* A digest would cost more than all the rest. The site's id, which goes in first, is secret. */
static inline apr_uint64_t mix(apr_uint64_t tag, apr_uint64_t word)
{
    tag = (tag ^ word) * APR_UINT64_C(0x9e3779b97f4a7c15);
    return tag ^ tag >> 32;
}

static inline apr_uint32_t step_at(apr_time_t time)
{
    return (apr_uint32_t)apr_time_sec(time) / MXH_HISTORY_STEP;
}

static inline tally_t *set_of(mxh_busiest_t *busiest, apr_uint64_t tag)
{
    return busiest->sets[tag >> (64 - SET_BITS)];
}

/* If the tally is replaced between these two steps, its successor gains this one request. */
static inline bool add_to_tally(tally_t *set, apr_uint64_t tag, bool is_refused, apr_time_t now)
{
    for (tally_t *tally = set; tally < set + WAYS; tally++) {
        if (tally->tag == tag) {
            __atomic_add_fetch(&tally->row.counts[is_refused], 1, __ATOMIC_RELAXED);
            atomic_store_explicit(&tally->used_at, now, memory_order_relaxed);
            return true;
        }
    }
    return false;
}

static void keep(mxh_table_t *kept, apr_uint64_t tag, const tally_t *tally, apr_uint32_t now)
{
    apr_uint32_t expires = (tally->row.step + 1) * MXH_HISTORY_STEP + MXH_HISTORY_SECONDS;
    mxh_slot_t slot;

    if (expires <= now || !mxh_table_claim(kept, tag, tally->holder, now, &slot)) {
        return;
    }
    row_t *row = slot.value, sum = tally->row;

    sum.counts[0] += row->counts[0];
    sum.counts[1] += row->counts[1];
    *row = sum;
    slot.entry->weight = sum.counts[0] + sum.counts[1];
    slot.entry->expires = expires;
    mxh_table_release(&slot);
}

/* One request, pushed out by its own site within its step. To keep a crowd would make each of its
 * requests pay for a place in a full table. */
static bool is_of_crowd(const row_t *row, const row_t *newcomer)
{
    return row->site == newcomer->site && row->step == newcomer->step && row->kind == newcomer->kind
           && row->kind == MXH_BUSIEST_CLIENTS && row->counts[0] + row->counts[1] == 1;
}

static void open_tally(mxh_busiest_t *busiest, apr_uint64_t tag, const mxh_site_t *site,
                       const mxh_address_t *client, const char *key, bool is_refused,
                       apr_time_t now)
{
    tally_t *set = set_of(busiest, tag), *oldest = set;
    row_t row = {.site = site->id,
                 .step = step_at(now),
                 .kind = key ? MXH_BUSIEST_KEYS : MXH_BUSIEST_CLIENTS};

    if (key) {
        apr_cpystrn(row.name.key, key, sizeof(row.name.key));
    }
    else {
        row.name.client = *client;
    }
    row.counts[is_refused] = 1;
    if (!mxh_mutex_lock(&busiest->mutex, NULL)) {
        return;
    }
    if (!add_to_tally(set, tag, is_refused, now)) {
        for (tally_t *tally = set; tally < set + WAYS; tally++) {
            oldest = tally->used_at < oldest->used_at ? tally : oldest;
        }
        apr_uint64_t old_tag = atomic_exchange(&oldest->tag, 0);

        if (old_tag && !is_of_crowd(&oldest->row, &row)) {
            keep(busiest->kept, old_tag, oldest, (apr_uint32_t)apr_time_sec(now));
        }
        oldest->holder = mxh_site_holder(site);
        oldest->row = row;
        oldest->used_at = now;
        oldest->tag = tag;
    }
    pthread_mutex_unlock(&busiest->mutex);
}

void mxh_busiest_count_client(mxh_busiest_t *busiest, const mxh_site_t *site,
                              const mxh_address_t *client, bool is_refused, apr_time_t now)
{
    apr_uint32_t step = step_at(now);
    apr_uint64_t halves[2];

    memcpy(halves, client, sizeof(halves));

    apr_uint64_t tag = mix(mix(mix(site->id, halves[0]), halves[1]), step);
    if (!add_to_tally(set_of(busiest, tag), tag, is_refused, now)) {
        open_tally(busiest, tag, site, client, NULL, is_refused, now);
    }
}

void mxh_busiest_count_key(mxh_busiest_t *busiest, const mxh_site_t *site,
                           const mxh_identity_t *identity, bool is_refused, apr_time_t now)
{
    apr_uint32_t step = step_at(now);
    apr_uint64_t tag = mix(site->id + identity->digest, step);

    if (!add_to_tally(set_of(busiest, tag), tag, is_refused, now)) {
        open_tally(busiest, tag, site, NULL, identity->bucket, is_refused, now);
    }
}

/* The work of one ranking. */
typedef struct {
    const mxh_site_t *site;
    mxh_requester_kind_t kind;
    apr_uint32_t first_step, last_step;
    apr_uint64_t total;
    apr_hash_t *senders; /* by name */
    apr_pool_t *pool;
} survey_t;

static void add_row(survey_t *survey, const row_t *row)
{
    char address[MXH_ADDRESS_TEXT_SIZE];

    if (row->site != survey->site->id || row->kind != survey->kind || row->step < survey->first_step
        || row->step > survey->last_step) {
        return;
    }
    const char *name = row->kind == MXH_BUSIEST_KEYS
                           ? row->name.key
                           : mxh_address_format(&row->name.client, address);
    mxh_requester_t *sender = apr_hash_get(survey->senders, name, APR_HASH_KEY_STRING);

    if (!sender) {
        sender = apr_pcalloc(survey->pool, sizeof(*sender));
        apr_cpystrn(sender->name, name, sizeof(sender->name));
        apr_hash_set(survey->senders, sender->name, APR_HASH_KEY_STRING, sender);
    }
    sender->admitted += row->counts[0];
    sender->refused += row->counts[1];
    survey->total += (apr_uint64_t)row->counts[0] + row->counts[1];
}

static void survey_kept(survey_t *survey, mxh_table_t *kept, apr_uint32_t now)
{
    apr_size_t count;
    const mxh_entry_t *entries = mxh_table_entries(kept, &count);
    row_t row;

    for (apr_size_t i = 0; i < count; i++) {
        if (entries[i].expires > now && entries[i].holder.site == (apr_uint32_t)survey->site->index
            && mxh_table_read(kept, entries[i].key, now, &row, sizeof(row))) {
            add_row(survey, &row);
        }
    }
}

static void survey_set(survey_t *survey, const tally_t *set)
{
    for (const tally_t *tally = set; tally < set + WAYS; tally++) {
        apr_uint64_t tag = tally->tag;
        row_t row = tally->row;

        atomic_thread_fence(memory_order_acquire);
        if (tag && tag == tally->tag) {
            add_row(survey, &row);
        }
    }
}

static int compare_senders(const void *a, const void *b)
{
    const mxh_requester_t *first = a, *second = b;
    apr_uint64_t of_first = first->admitted + first->refused,
                 of_second = second->admitted + second->refused;

    return of_first == of_second  ? strcmp(first->name, second->name)
           : of_first > of_second ? -1
                                  : 1;
}

mxh_ranking_t mxh_busiest_rank(mxh_busiest_t *busiest, const mxh_site_t *site,
                               mxh_requester_kind_t kind, apr_uint32_t since, apr_uint32_t now,
                               int most, apr_pool_t *pool)
{
    mxh_period_t period = mxh_history_since(site, since, now);
    const apr_uint64_t *counts = period.counts;
    apr_uint64_t total = kind == MXH_BUSIEST_KEYS
                             ? counts[MXH_HISTORY_IDENTIFIED]
                             : counts[MXH_HISTORY_ADMITTED] + counts[MXH_HISTORY_REFUSED]
                                   + counts[MXH_HISTORY_SHADOWED];
    survey_t survey = {.site = site,
                       .kind = kind,
                       .first_step = period.from / MXH_HISTORY_STEP,
                       .last_step = now / MXH_HISTORY_STEP};

    apr_pool_create(&survey.pool, pool);
    survey.senders = apr_hash_make(survey.pool);

    /* In this order a tally that moves meanwhile is missed, which shows, and not counted twice. */
    survey_kept(&survey, busiest->kept, now);
    for (int set = 0; set < SETS; set++) {
        survey_set(&survey, busiest->sets[set]);
    }
    apr_array_header_t *all =
        apr_array_make(survey.pool, (int)apr_hash_count(survey.senders), sizeof(mxh_requester_t));
    for (apr_hash_index_t *at = apr_hash_first(NULL, survey.senders); at; at = apr_hash_next(at)) {
        APR_ARRAY_PUSH(all, mxh_requester_t) = *(const mxh_requester_t *)apr_hash_this_val(at);
    }
    qsort(all->elts, (size_t)all->nelts, sizeof(mxh_requester_t), compare_senders);

    mxh_ranking_t ranking = {.from = MXH_MAX(period.from, mxh_history_started_on(now)),
                             .forgotten = total - MXH_MIN(survey.total, total),
                             .count = MXH_MIN(all->nelts, most)};
    ranking.senders =
        apr_pmemdup(pool, all->elts, (apr_size_t)ranking.count * sizeof(mxh_requester_t));
    apr_pool_destroy(survey.pool);
    return ranking;
}
