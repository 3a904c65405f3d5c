#include "base/table.h"

#include <stdatomic.h>
#include <string.h>

#include <apr_general.h>

#include "base/mutex.h"

#define MAX_STRIPES 256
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
        mxh_mutex_init(&table->stripes[i].mutex);
    }
    return table;
}

static bool lock_set(const mxh_table_t *table, apr_size_t set, mxh_slot_t *slot)
{
    stripe_t *stripe = slot->stripe = &table->stripes[set & table->stripe_mask];
    bool was_abandoned;

    if (!mxh_mutex_lock(&stripe->mutex, &was_abandoned)) {
        return false;
    }
    if (was_abandoned && stripe->open && table->value_size > sizeof(apr_uint32_t)) {
        stripe->open->expires = 0;
    }
    return true;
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

/* How much of a set is the entry's account's, and then its site's. The newcomer counts as one and a
 * half, so that of two who hold as much it is the one to give way. */
static int crowding(const mxh_entry_t *set, const mxh_entry_t *entry, mxh_holder_t newcomer)
{
    int by_account = newcomer.account == entry->holder.account ? 3 : 0;
    int by_site = by_account && newcomer.site == entry->holder.site ? 3 : 0;

    for (const mxh_entry_t *other = set; other < set + MXH_TABLE_WAYS; other++) {
        if (other->holder.account == entry->holder.account) {
            by_account += 2;
            by_site += other->holder.site == entry->holder.site ? 2 : 0;
        }
    }
    return by_account << 8 | by_site;
}

static bool is_lighter(const mxh_entry_t *entry, const mxh_entry_t *other)
{
    return entry->weight < other->weight
           || (entry->weight == other->weight && entry->expires < other->expires);
}

static mxh_entry_t *choose_victim(mxh_entry_t *set, mxh_holder_t newcomer, apr_uint32_t now)
{
    mxh_entry_t *victim = set;
    int most = 0;

    for (mxh_entry_t *entry = set; entry < set + MXH_TABLE_WAYS; entry++) {
        if (entry->expires <= now) {
            return entry;
        }
    }
    for (mxh_entry_t *entry = set; entry < set + MXH_TABLE_WAYS; entry++) {
        int share = crowding(set, entry, newcomer);

        if (share > most || (share == most && is_lighter(entry, victim))) {
            victim = entry;
            most = share;
        }
    }
    return victim;
}

bool mxh_table_claim(mxh_table_t *table, apr_uint64_t key, mxh_holder_t holder, apr_uint32_t now,
                     mxh_slot_t *slot)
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
        entry = choose_victim(table->entries + set * MXH_TABLE_WAYS, holder, now);
    }
    open_entry(table, entry, slot);
    /* Expired first, so that a kill from here on leaves nothing half made. */
    entry->expires = 0;
    atomic_signal_fence(memory_order_seq_cst);
    entry->weight = 0;
    entry->holder = holder;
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

const mxh_entry_t *mxh_table_entries(const mxh_table_t *table, apr_size_t *count)
{
    *count = table->sets * MXH_TABLE_WAYS;
    return table->entries;
}
