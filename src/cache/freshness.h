/* Whether stored answers may be given, for each database, in a table that processes share.
 *
 * An era lasts while the content is unchanged, and an answer is good only in the era in which it
 * was begun. The service vouches for the era each time that it has looked at the database. All
 * times are on the steady clock. */
#ifndef MXH_FRESHNESS_H
#define MXH_FRESHNESS_H

#include "base/clock.h"
#include "limits/memcached/cluster.h"

/* How long the service's word holds; and, among hosts that share memcached, what was last heard. */
#define MXH_VOUCHED_FOR MXH_SEC(2)
#define MXH_HEARD_FOR MXH_MSEC(100)

#define MXH_CONTENT_NAME_SIZE 41

/* Digests of the database. The last two are 0 while they are not known. */
typedef struct {
    apr_uint64_t signs, settings, content;
} mxh_evidence_t;

typedef struct {
    apr_uint64_t era; /* it only rises, also from one database to another */
    apr_time_t vouched_at, doubted_at;
    apr_time_t asked_at, given_up_at; /* by a request that wanted the service's word */
    apr_time_t settled_at;            /* before this PHP may go by settings that have changed */
    apr_time_t heard_at;
    apr_uint32_t mark;
    mxh_evidence_t evidence;
    char name[MXH_CONTENT_NAME_SIZE]; /* the same on all hosts; empty until the first look */
} mxh_freshness_t;

/* One database's entry. */
typedef struct {
    mxh_table_t *table;
    apr_uint64_t database;
    mxh_holder_t holder;
    const mxh_cluster_t *cluster; /* NULL without memcached */
    apr_interval_time_t timeout;
} mxh_freshness_place_t;

/* Zeroes where nothing is known. */
mxh_freshness_t mxh_freshness_read(const mxh_freshness_place_t *place);

/* The service's. `began` is when the look did. Returns whether it has ended the era. */
bool mxh_freshness_vouch(const mxh_freshness_place_t *place, const char *name,
                         const mxh_evidence_t *evidence, apr_time_t began, bool may_answer);

/* The content has changed. */
void mxh_freshness_end_era(const mxh_freshness_place_t *place);

/* It may have: nothing is answered until the service has looked again. */
void mxh_freshness_doubt(const mxh_freshness_place_t *place);

/* Whether it is this caller's turn to ask the service for a look. */
bool mxh_freshness_is_to_ask(const mxh_freshness_place_t *place);
void mxh_freshness_give_up(const mxh_freshness_place_t *place);

/* Learns from memcached of other hosts' changes, and tells them of one if `tells`. It may wait for
 * the timeout. False where they could not be reached. */
bool mxh_freshness_confer(const mxh_freshness_place_t *place, bool tells);

#endif
