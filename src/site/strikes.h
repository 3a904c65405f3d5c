/* What a source's false credentials have cost lately. Each strike is a time, and they wear off one
 * after another. A source with 40 seconds of them gets no look-up and no bcrypt run. */
#ifndef MXH_STRIKES_H
#define MXH_STRIKES_H

#include "base/address.h"
#include "base/clock.h"
#include "base/table.h"

#define MXH_STRIKES_VALUE_SIZE sizeof(apr_time_t)

#define MXH_STRIKE_FOR_ID MXH_SEC(2)
#define MXH_STRIKE_FOR_SECRET MXH_SEC(8)

/* Honest browsers send cookies whose sessions are gone. While their address has quota left, each
 * goes on to PHP, which makes the same look-up. */
#define MXH_STRIKE_FOR_ADMITTED_COOKIE MXH_MSEC(200)

/* An address at one site. Its cookies are one source, and its keys and tokens another. */
typedef struct {
    apr_uint64_t key;
    mxh_holder_t holder;
} mxh_source_t;

static inline apr_uint64_t mxh_source_key(const mxh_address_t *address, apr_uint64_t database,
                                          bool is_of_cookies)
{
    return mxh_address_key(address, database, is_of_cookies, 0);
}

bool mxh_strikes_allow(mxh_table_t *strikes, mxh_source_t source, apr_time_t now);

/* A negative `strike` takes one back. */
void mxh_strikes_add(mxh_table_t *strikes, mxh_source_t source, apr_interval_time_t strike);

/* Adds it only if the source is still allowed, as one step. */
bool mxh_strikes_pledge(mxh_table_t *strikes, mxh_source_t source, apr_interval_time_t strike);

/* Takes back all strikes of both of an address's sources. */
void mxh_strikes_forgive(mxh_table_t *strikes, const mxh_address_t *address, apr_uint64_t database);

#endif
