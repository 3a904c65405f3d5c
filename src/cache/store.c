#include "cache/store.h"

#include <stdatomic.h>

#include "base/mutex.h"
#include "base/share.h"

#define BLOCK_BYTES 1024

/* New entries keep at least one part in so many of a site's space, to prove themselves in. */
#define TRIAL_SHARE 5

/* Blocks are numbered from 1, and an entry has the number of its first. */
typedef apr_uint32_t block_t;

typedef enum {
    ON_TRIAL,
    IN_USE, /* asked for since it was stored */
    RANKS
} rank_t;

typedef struct {
    atomic_ullong serial; /* 0 where there is no entry */
    apr_uint64_t key;
    apr_time_t expires_at;
    apr_uint32_t size, site;
    block_t same_bucket, older, newer;
    rank_t rank;
} entry_t;

typedef struct {
    block_t oldest, newest;
    apr_uint32_t blocks;
} queue_t;

typedef struct {
    apr_uint64_t era;
    apr_time_t expires_at; /* of its last entry */
    apr_uint32_t account;
    queue_t queues[RANKS];
} shelf_t;

/* All changes are made under the mutex. Readers copy without it, and then see by the serial number
 * whether the entry has outlasted the copy. */
struct mxh_store_t {
    pthread_mutex_t mutex;
    apr_uint32_t block_count, site_count;
    apr_uint32_t touched, used; /* blocks */
    block_t first_free;
    apr_uint64_t last_serial;
    atomic_ullong void_serial; /* this and all before it were lost to a kill */

    shelf_t *shelves; /* one for each site */
    entry_t *entries;
    block_t *buckets, *next_block;
    char *blocks;
};

#define BYTES_WITH_BOOKS (BLOCK_BYTES + sizeof(entry_t) + 2 * sizeof(block_t))

static apr_uint32_t count_blocks(apr_size_t bytes)
{
    return (apr_uint32_t)MXH_MAX(bytes / BYTES_WITH_BOOKS, 1);
}

apr_size_t mxh_store_size(apr_size_t bytes, int sites)
{
    return sizeof(mxh_store_t) + (apr_size_t)sites * sizeof(shelf_t)
           + (count_blocks(bytes) + (apr_size_t)1) * BYTES_WITH_BOOKS;
}

mxh_store_t *mxh_store_init(void *memory, apr_size_t bytes, int sites)
{
    mxh_store_t *store = memory;
    apr_size_t length = count_blocks(bytes) + (apr_size_t)1;

    mxh_mutex_init(&store->mutex);
    store->block_count = count_blocks(bytes);
    store->site_count = (apr_uint32_t)sites;
    store->shelves = (shelf_t *)(store + 1);
    store->entries = (entry_t *)(store->shelves + sites);
    store->buckets = (block_t *)(store->entries + length);
    store->next_block = store->buckets + length;
    store->blocks = (char *)(store->next_block + length);
    return store;
}

/* A process that was killed here may have left anything half done, so the store begins afresh. */
static bool lock(mxh_store_t *store)
{
    bool was_abandoned;

    if (!mxh_mutex_lock(&store->mutex, &was_abandoned)) {
        return false;
    }
    if (was_abandoned) {
        store->void_serial = store->last_serial;
        store->touched = store->used = store->first_free = 0;
        memset(store->shelves, 0, store->site_count * sizeof(shelf_t));
        memset(store->buckets, 0, store->block_count * sizeof(block_t));
    }
    return true;
}

static apr_uint32_t blocks_for(apr_size_t size)
{
    return (apr_uint32_t)((size + BLOCK_BYTES - 1) / BLOCK_BYTES);
}

static char *data_of(const mxh_store_t *store, block_t block)
{
    return store->blocks + (apr_size_t)block * BLOCK_BYTES;
}

/* The link that leads to the key's entry, or holds 0. */
static block_t *find(const mxh_store_t *store, apr_uint64_t key)
{
    block_t *link = &store->buckets[(key >> 32) * store->block_count >> 32];

    while (*link && store->entries[*link].key != key) {
        link = &store->entries[*link].same_bucket;
    }
    return link;
}

static void enqueue(mxh_store_t *store, block_t number, rank_t rank)
{
    entry_t *entry = &store->entries[number];
    queue_t *queue = &store->shelves[entry->site].queues[rank];

    entry->rank = rank;
    entry->older = queue->newest;
    entry->newer = 0;
    *(entry->older ? &store->entries[entry->older].newer : &queue->oldest) = number;
    queue->newest = number;
    queue->blocks += blocks_for(entry->size);
}

static void dequeue(mxh_store_t *store, const entry_t *entry)
{
    queue_t *queue = &store->shelves[entry->site].queues[entry->rank];

    *(entry->older ? &store->entries[entry->older].newer : &queue->oldest) = entry->newer;
    *(entry->newer ? &store->entries[entry->newer].older : &queue->newest) = entry->older;
    queue->blocks -= blocks_for(entry->size);
}

static void drop(mxh_store_t *store, block_t number)
{
    entry_t *entry = &store->entries[number];
    block_t last = number;

    entry->serial = 0;
    atomic_thread_fence(memory_order_release);
    dequeue(store, entry);
    *find(store, entry->key) = entry->same_bucket;
    while (store->next_block[last]) {
        last = store->next_block[last];
    }
    store->next_block[last] = store->first_free;
    store->first_free = number;
    store->used -= blocks_for(entry->size);
}

static void clear_shelf(mxh_store_t *store, const shelf_t *shelf)
{
    for (rank_t rank = 0; rank < RANKS; rank++) {
        while (shelf->queues[rank].oldest) {
            drop(store, shelf->queues[rank].oldest);
        }
    }
}

static apr_uint32_t blocks_on(const shelf_t *shelf)
{
    return shelf->queues[ON_TRIAL].blocks + shelf->queues[IN_USE].blocks;
}

/* One on which all has expired, else the fullest of the account that holds most. */
static const shelf_t *choose_shelf(const mxh_store_t *store, apr_time_t now)
{
    const shelf_t *end = store->shelves + store->site_count, *chosen = store->shelves;
    mxh_holdings_t accounts = {0};
    apr_uint32_t most = 0;

    for (const shelf_t *shelf = store->shelves; shelf < end; shelf++) {
        if (blocks_on(shelf) && shelf->expires_at <= now) {
            return shelf;
        }
        mxh_holdings_add(&accounts, shelf->account, blocks_on(shelf));
    }
    for (const shelf_t *shelf = store->shelves; shelf < end; shelf++) {
        if (blocks_on(shelf) > most && mxh_holdings_is_most(&accounts, shelf->account)) {
            chosen = shelf;
            most = blocks_on(shelf);
        }
    }
    return chosen;
}

static block_t choose_entry(const mxh_store_t *store, const shelf_t *shelf, apr_time_t now)
{
    block_t least_used = shelf->queues[IN_USE].oldest;

    return least_used
                   && (store->entries[least_used].expires_at <= now
                       || shelf->queues[ON_TRIAL].blocks * TRIAL_SHARE < blocks_on(shelf))
               ? least_used
               : shelf->queues[ON_TRIAL].oldest;
}

static void make_room(mxh_store_t *store, apr_uint32_t blocks, apr_time_t now)
{
    const shelf_t *shelf = NULL;

    while (store->used + blocks > store->block_count) {
        shelf = shelf && blocks_on(shelf) ? shelf : choose_shelf(store, now);
        drop(store, choose_entry(store, shelf, now));
    }
}

static block_t take_block(mxh_store_t *store)
{
    block_t block = store->first_free ? store->first_free : ++store->touched;

    store->first_free = store->first_free ? store->next_block[block] : 0;
    store->next_block[block] = 0;
    store->used++;
    return block;
}

/* Returns the first block. */
static block_t copy_in(mxh_store_t *store, const mxh_span_t *parts, int count)
{
    block_t first = take_block(store), block = first;
    apr_size_t filled = 0;

    for (int i = 0; i < count; i++) {
        for (mxh_span_t rest = parts[i]; rest.size;) {
            if (filled == BLOCK_BYTES) {
                block_t next = take_block(store);

                store->next_block[block] = next;
                block = next;
                filled = 0;
            }
            apr_size_t size = MXH_MIN(rest.size, BLOCK_BYTES - filled);
            memcpy(data_of(store, block) + filled, rest.data, size);
            filled += size;
            rest = mxh_span_after(rest, size);
        }
    }
    return first;
}

static void add(mxh_store_t *store, const mxh_store_label_t *label, block_t number, apr_size_t size)
{
    shelf_t *shelf = &store->shelves[label->holder.site];
    entry_t *entry = &store->entries[number];

    shelf->era = label->era;
    shelf->account = label->holder.account;
    shelf->expires_at = MXH_MAX(shelf->expires_at, label->expires_at);
    entry->key = label->key;
    entry->expires_at = label->expires_at;
    entry->size = (apr_uint32_t)size;
    entry->site = label->holder.site;
    entry->same_bucket = 0;
    entry->serial = ++store->last_serial;
    *find(store, label->key) = number;
    enqueue(store, number, ON_TRIAL);
}

bool mxh_store_put(mxh_store_t *store, const mxh_store_label_t *label, const mxh_span_t *parts,
                   int count, apr_time_t now)
{
    const shelf_t *shelf = &store->shelves[label->holder.site];
    apr_size_t size = 0;

    for (int i = 0; i < count; i++) {
        size += parts[i].size;
    }
    if (!size || blocks_for(size) > store->block_count / 2 || !lock(store)) {
        return false;
    }
    bool is_current = label->era >= shelf->era;
    if (label->era > shelf->era) {
        clear_shelf(store, shelf);
    }
    if (is_current) {
        block_t former = *find(store, label->key);

        if (former) {
            drop(store, former);
        }
        make_room(store, blocks_for(size), now);
        add(store, label, copy_in(store, parts, count), size);
    }
    pthread_mutex_unlock(&store->mutex);
    return is_current;
}

/* The blocks may be given to another entry meanwhile, but every link leads to some block. */
static char *copy_out(const mxh_store_t *store, block_t block, apr_size_t size, apr_pool_t *pool)
{
    char *copy = apr_palloc(pool, size);

    for (apr_size_t done = 0; done < size; done += BLOCK_BYTES) {
        memcpy(copy + done, data_of(store, block), MXH_MIN(size - done, BLOCK_BYTES));
        block = __atomic_load_n(&store->next_block[block], __ATOMIC_RELAXED);
    }
    return copy;
}

mxh_span_t mxh_store_get(mxh_store_t *store, apr_uint64_t key, apr_time_t now, apr_pool_t *pool)
{
    if (!lock(store)) {
        return (mxh_span_t){0};
    }
    block_t number = *find(store, key);
    const entry_t *entry = &store->entries[number];
    apr_uint64_t serial = number && entry->expires_at > now ? entry->serial : 0;
    apr_size_t size = entry->size;

    if (serial) {
        dequeue(store, entry);
        enqueue(store, number, IN_USE);
    }
    pthread_mutex_unlock(&store->mutex);
    if (!serial) {
        return (mxh_span_t){0};
    }
    const char *copy = copy_out(store, number, size, pool);
    atomic_thread_fence(memory_order_acquire);
    return entry->serial == serial && serial > store->void_serial ? (mxh_span_t){copy, size}
                                                                  : (mxh_span_t){0};
}

apr_size_t mxh_store_used(const mxh_store_t *store)
{
    return store->used * BYTES_WITH_BOOKS;
}

apr_size_t mxh_store_capacity(const mxh_store_t *store)
{
    return store->block_count * BYTES_WITH_BOOKS;
}
