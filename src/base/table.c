#include "base/table.h"

#include <errno.h>
#include <stdatomic.h>
#include <string.h>
#include <time.h>

#include <apr_general.h>

#include "base/util.h"

#define MAX_STRIPES 256
#define LOCK_PATIENCE_SECONDS 1
#define CACHE_LINE 64

typedef struct mxh_stripe_t {
    _Alignas(CACHE_LINE) pthread_mutex_t mutex;
    mxh_entry_t *open;   /* what the holder may be writing */
    atomic_uint version; /* odd while there is one */
} stripe_t;

/* The pointers lead into the same mapping, which children inherit at the same address. */
struct mxh_table_t {
    apr_size_t sets;
    apr_size_t value_size;
    apr_size_t stripe_mask;
    stripe_t *stripes;
    mxh_entry_t *entries;
    char *values;
};

static apr_size_t count_sets(apr_size_t capacity)
{
    return (capacity + MXH_TABLE_WAYS - 1) / MXH_TABLE_WAYS;
}

/* A power of two, and few enough to add at most a byte to an entry. */
static apr_size_t count_stripes(apr_size_t sets)
{
    apr_size_t stripes = 1;

    while (stripes < MAX_STRIPES && stripes * 8 <= sets) {
        stripes *= 2;
    }
    return stripes;
}

apr_size_t mxh_table_size(apr_size_t capacity, apr_size_t value_size)
{
    apr_size_t sets = count_sets(capacity);

    return APR_ALIGN_DEFAULT(sizeof(mxh_table_t) + CACHE_LINE
                             + count_stripes(sets) * sizeof(stripe_t)
                             + sets * MXH_TABLE_WAYS * (sizeof(mxh_entry_t) + value_size));
}

void mxh_mutex_init_robust(pthread_mutex_t *mutex)
{
    pthread_mutexattr_t attributes;

    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
    pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
    pthread_mutex_init(mutex, &attributes);
    pthread_mutexattr_destroy(&attributes);
}

int mxh_mutex_lock_briefly(pthread_mutex_t *mutex)
{
    struct timespec deadline;

    clock_gettime(CLOCK_REALTIME, &deadline);
    deadline.tv_sec += LOCK_PATIENCE_SECONDS;
    return pthread_mutex_timedlock(mutex, &deadline);
}

mxh_table_t *mxh_table_init(void *memory, apr_size_t capacity, apr_size_t value_size)
{
    mxh_table_t *table = memory;
    char *after = (char *)(table + 1);
    apr_size_t sets = count_sets(capacity), stripes = count_stripes(sets);

    table->sets = sets;
    table->value_size = value_size;
    table->stripe_mask = stripes - 1;
    table->stripes = (stripe_t *)(after + CACHE_LINE - (apr_uintptr_t)after % CACHE_LINE);
    table->entries = (mxh_entry_t *)(table->stripes + stripes);
    table->values = (char *)(table->entries + sets * MXH_TABLE_WAYS);
    for (apr_size_t i = 0; i < stripes; i++) {
        mxh_mutex_init_robust(&table->stripes[i].mutex);
    }
    return table;
}

static bool finish_locking(const mxh_table_t *table, stripe_t *stripe, int status)
{
    if (status == EBUSY) {
        status = mxh_mutex_lock_briefly(&stripe->mutex);
    }
    if (status == EOWNERDEAD) {
        if (stripe->open && table->value_size > sizeof(apr_uint32_t)) {
            stripe->open->expires = 0;
        }
        status = pthread_mutex_consistent(&stripe->mutex);
    }
    return status == 0;
}

static inline bool lock_set(const mxh_table_t *table, apr_size_t set, mxh_slot_t *slot)
{
    slot->stripe = &table->stripes[set & table->stripe_mask];

    int status = pthread_mutex_trylock(&slot->stripe->mutex);
    return status == 0 || finish_locking(table, slot->stripe, status);
}

static inline void *value_of(const mxh_table_t *table, const mxh_entry_t *entry)
{
    return table->values + (apr_size_t)(entry - table->entries) * table->value_size;
}

static inline unsigned version_of(const stripe_t *stripe)
{
    return atomic_load_explicit(&stripe->version, memory_order_acquire);
}

static inline void open_entry(const mxh_table_t *table, mxh_entry_t *entry, mxh_slot_t *slot)
{
    slot->entry = slot->stripe->open = entry;
    slot->value = value_of(table, entry);
    atomic_store_explicit(&slot->stripe->version, version_of(slot->stripe) | 1,
                          memory_order_relaxed);
    atomic_thread_fence(memory_order_release);
}

void mxh_table_release(const mxh_slot_t *slot)
{
    atomic_store_explicit(&slot->stripe->version, (version_of(slot->stripe) | 1) + 1,
                          memory_order_release);
    slot->stripe->open = NULL;
    pthread_mutex_unlock(&slot->stripe->mutex);
}

static inline apr_size_t set_of(const mxh_table_t *table, apr_uint64_t key)
{
    return (apr_size_t)((key >> 32) * table->sets >> 32);
}

/* Safe without the lock, since entries never move: a miss was true when it was seen. */
static inline mxh_entry_t *search_set(const mxh_table_t *table, apr_size_t set, apr_uint64_t key)
{
    mxh_entry_t *entry = table->entries + set * MXH_TABLE_WAYS;

    for (int way = 0; way < MXH_TABLE_WAYS; way++, entry++) {
        if (__atomic_load_n(&entry->key, __ATOMIC_RELAXED) == key) {
            return entry;
        }
    }
    return NULL;
}

static bool lock_if_live(mxh_table_t *table, mxh_entry_t *entry, apr_uint64_t key, apr_uint32_t now,
                         mxh_slot_t *slot)
{
    if (!lock_set(table, (apr_size_t)(entry - table->entries) / MXH_TABLE_WAYS, slot)) {
        return false;
    }
    if (entry->key != key || entry->expires <= now) {
        mxh_table_release(slot);
        return false;
    }
    open_entry(table, entry, slot);
    return true;
}

bool mxh_table_find(mxh_table_t *table, apr_uint64_t key, apr_uint32_t now, mxh_slot_t *slot)
{
    mxh_entry_t *entry = search_set(table, set_of(table, key), key);

    return entry && lock_if_live(table, entry, key, now, slot);
}

static bool read_locked(mxh_table_t *table, apr_uint64_t key, apr_uint32_t now, void *value,
                        apr_size_t size)
{
    mxh_slot_t slot;

    if (!mxh_table_find(table, key, now, &slot)) {
        return false;
    }
    memcpy(value, slot.value, size);
    mxh_table_release(&slot);
    return true;
}

bool mxh_table_read(mxh_table_t *table, apr_uint64_t key, apr_uint32_t now, void *value,
                    apr_size_t size)
{
    apr_size_t set = set_of(table, key);
    const stripe_t *stripe = &table->stripes[set & table->stripe_mask];
    unsigned version = version_of(stripe);
    const mxh_entry_t *entry = search_set(table, set, key);

    if (!entry) {
        return false;
    }
    bool is_live = entry->expires > now;
    memcpy(value, value_of(table, entry), size);
    atomic_thread_fence(memory_order_acquire);
    return version % 2 == 0 && version == version_of(stripe)
               ? is_live
               : read_locked(table, key, now, value, size);
}

void *mxh_table_peek(mxh_table_t *table, apr_uint64_t key)
{
    const mxh_entry_t *entry = search_set(table, set_of(table, key), key);

    return entry && entry->expires ? value_of(table, entry) : NULL;
}

static mxh_entry_t *choose_victim(mxh_entry_t *set, apr_uint32_t now)
{
    mxh_entry_t *victim = set;

    for (mxh_entry_t *entry = set; entry < set + MXH_TABLE_WAYS; entry++) {
        if (entry->expires <= now) {
            return entry;
        }
        if (entry->weight < victim->weight
            || (entry->weight == victim->weight && entry->expires < victim->expires)) {
            victim = entry;
        }
    }
    return victim;
}

bool mxh_table_claim(mxh_table_t *table, apr_uint64_t key, apr_uint32_t now, mxh_slot_t *slot)
{
    apr_size_t set = set_of(table, key);

    if (!lock_set(table, set, slot)) {
        return false;
    }
    mxh_entry_t *entry = search_set(table, set, key);
    if (entry && entry->expires > now) {
        open_entry(table, entry, slot);
        return true;
    }
    if (!entry) {
        entry = choose_victim(table->entries + set * MXH_TABLE_WAYS, now);
    }
    open_entry(table, entry, slot);
    /* Expired first, so that a kill from here on leaves nothing half made. */
    entry->expires = 0;
    atomic_signal_fence(memory_order_seq_cst);
    entry->weight = 0;
    memset(slot->value, 0, table->value_size);
    __atomic_store_n(&entry->key, key, __ATOMIC_RELAXED);
    atomic_signal_fence(memory_order_seq_cst);
    return true;
}

bool mxh_table_next(mxh_table_t *table, apr_size_t *cursor, apr_uint32_t now, mxh_slot_t *slot)
{
    while (*cursor < table->sets * MXH_TABLE_WAYS) {
        mxh_entry_t *entry = &table->entries[(*cursor)++];

        if (entry->expires > now && lock_if_live(table, entry, entry->key, now, slot)) {
            return true;
        }
    }
    return false;
}

apr_size_t mxh_table_count(const mxh_table_t *table, apr_uint32_t now)
{
    apr_size_t count = 0;

    for (apr_size_t i = 0; i < table->sets * MXH_TABLE_WAYS; i++) {
        count += table->entries[i].expires > now;
    }
    return count;
}
