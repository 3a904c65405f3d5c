#include "cache/freshness.h"

#include <apr_strings.h>

#include "base/util.h"

#define LIFETIME_SECONDS 86400

/* An ask may be lost, or come while a look that began too early is under way. */
#define ASK_AGAIN MXH_MSEC(10)

/* MODX keeps its settings and access rules in PHP files, which OPcache checks every 2 s. */
#define SETTLING MXH_SEC(4)

mxh_freshness_t mxh_freshness_read(const mxh_freshness_place_t *place)
{
    mxh_freshness_t freshness;

    return mxh_table_read(place->table, place->database, 0, &freshness, sizeof(freshness))
               ? freshness
               : (mxh_freshness_t){0};
}

/* An entry lasts until its place is needed. These give NULL, or what must be released. */
static mxh_freshness_t *find(const mxh_freshness_place_t *place, mxh_slot_t *slot)
{
    return mxh_table_find(place->table, place->database, 0, slot) ? slot->value : NULL;
}

static mxh_freshness_t *claim(const mxh_freshness_place_t *place, mxh_slot_t *slot)
{
    apr_uint32_t now = mxh_clock_unix();

    if (!mxh_table_claim(place->table, place->database, place->holder, now, slot)) {
        return NULL;
    }
    slot->entry->expires = now + LIFETIME_SECONDS;
    return slot->value;
}

static void begin_era(mxh_freshness_t *freshness)
{
    freshness->era = MXH_MAX(freshness->era + 1, (apr_uint64_t)mxh_clock_steady());
}

/* Returns whether `seen` is news. */
static bool take_digest(apr_uint64_t *known, apr_uint64_t seen)
{
    bool is_news = seen && seen != *known;

    *known = is_news ? seen : *known;
    return is_news;
}

bool mxh_freshness_vouch(const mxh_freshness_place_t *place, const char *name,
                         const mxh_evidence_t *evidence, apr_time_t began, bool may_answer)
{
    mxh_slot_t slot;
    mxh_freshness_t *freshness = claim(place, &slot);

    if (!freshness) {
        return true;
    }
    mxh_evidence_t *known = &freshness->evidence;
    bool knew_settings = known->settings != 0;
    bool has_new_settings = take_digest(&known->settings, evidence->settings);
    bool has_new_content = take_digest(&known->content, evidence->content);
    bool has_changed =
        take_digest(&known->signs, evidence->signs) || has_new_settings || has_new_content;

    if (has_changed) {
        begin_era(freshness);
    }
    if (has_new_settings && knew_settings) {
        freshness->settled_at = mxh_clock_steady() + SETTLING;
    }
    /* Until the sweep has been round once, it could not tell a change. */
    freshness->vouched_at = may_answer && known->content ? began : 0;
    freshness->given_up_at = may_answer ? 0 : began;
    apr_cpystrn(freshness->name, name, sizeof(freshness->name));
    mxh_table_release(&slot);
    return has_changed;
}

void mxh_freshness_end_era(const mxh_freshness_place_t *place)
{
    mxh_slot_t slot;
    mxh_freshness_t *freshness = find(place, &slot);

    if (freshness) {
        begin_era(freshness);
        mxh_table_release(&slot);
    }
}

void mxh_freshness_doubt(const mxh_freshness_place_t *place)
{
    mxh_slot_t slot;
    mxh_freshness_t *freshness = find(place, &slot);

    if (freshness) {
        freshness->doubted_at = mxh_clock_steady();
        mxh_table_release(&slot);
    }
}

bool mxh_freshness_is_to_ask(const mxh_freshness_place_t *place)
{
    apr_time_t now = mxh_clock_steady();
    mxh_slot_t slot;
    mxh_freshness_t *freshness = claim(place, &slot);

    if (!freshness) {
        return false;
    }
    bool is_due =
        now - freshness->asked_at >= ASK_AGAIN || freshness->asked_at < freshness->doubted_at;
    freshness->asked_at = is_due ? now : freshness->asked_at;
    mxh_table_release(&slot);
    return is_due;
}

void mxh_freshness_give_up(const mxh_freshness_place_t *place)
{
    mxh_slot_t slot;
    mxh_freshness_t *freshness = find(place, &slot);

    if (freshness) {
        freshness->given_up_at = mxh_clock_steady();
        mxh_table_release(&slot);
    }
}

bool mxh_freshness_confer(const mxh_freshness_place_t *place, bool tells)
{
    mxh_freshness_t known = mxh_freshness_read(place);
    apr_time_t began = mxh_clock_steady();
    apr_uint32_t mark;
    mxh_slot_t slot;

    if (!*known.name
        || !mxh_cluster_mark(place->cluster, place->timeout, known.name, tells, &mark)) {
        return false;
    }
    mxh_freshness_t *freshness = find(place, &slot);
    if (freshness) {
        if (mark != freshness->mark) {
            begin_era(freshness);
        }
        freshness->mark = mark;
        freshness->heard_at = MXH_MAX(freshness->heard_at, began);
        mxh_table_release(&slot);
    }
    return true;
}
