/* A hash table of fixed size for memory that processes share.
 *
 * A key can live in one set of 16 entries. A full set gives up an expired entry, else the lightest
 * of the account, and in that of the site, that holds most of it.
 */
#ifndef MXH_TABLE_H
#define MXH_TABLE_H

#include <stdbool.h>

#include <apr.h>

#define MXH_TABLE_WAYS 16
#define MXH_NEVER APR_UINT32_MAX

typedef struct mxh_table_t mxh_table_t;

/* Whom an entry serves. Zeroes will do where nobody competes. */
typedef struct {
    apr_uint32_t account, site;
} mxh_holder_t;

typedef struct {
    apr_uint64_t key;     /* a digest; 0 where the entry is free */
    apr_uint32_t expires; /* Unix seconds */
    apr_uint32_t weight;
    mxh_holder_t holder;
} mxh_entry_t;

/* An entry, locked until mxh_table_release. Hold one slot of a table at a time, and briefly. */
typedef struct {
    mxh_entry_t *entry;
    void *value;
    struct mxh_stripe_t *stripe;
} mxh_slot_t;

apr_size_t mxh_table_size(apr_size_t capacity, apr_size_t value_size);

/* `memory` is zeroed, and of mxh_table_size. An entry whose writer was killed is dropped, unless
 * its value is one word: such a table's users order their writes so that any prefix is valid. */
mxh_table_t *mxh_table_init(void *memory, apr_size_t capacity, apr_size_t value_size);

/* Locks the live entry for `key`, if there is one. */
bool mxh_table_find(mxh_table_t *table, apr_uint64_t key, apr_uint32_t now, mxh_slot_t *slot);

/* As find, but makes a missing entry: zeroed, and so expired until the caller sets `expires`. It
 * fails only while a process that is stopped, as by a debugger, holds the lock. */
bool mxh_table_claim(mxh_table_t *table, apr_uint64_t key, mxh_holder_t holder, apr_uint32_t now,
                     mxh_slot_t *slot);

void mxh_table_release(const mxh_slot_t *slot);

/* Copies the first `size` bytes of a live entry's value, as they were at one moment. It locks only
 * if it meets a writer. */
bool mxh_table_read(mxh_table_t *table, apr_uint64_t key, apr_uint32_t now, void *value,
                    apr_size_t size);

/* Locks the next live entry. Start `cursor` at 0. */
bool mxh_table_next(mxh_table_t *table, apr_size_t *cursor, apr_uint32_t now, mxh_slot_t *slot);

/* Every entry, live or not, for counting without a lock. */
const mxh_entry_t *mxh_table_entries(const mxh_table_t *table, apr_size_t *count);

#endif
