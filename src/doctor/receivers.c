#include "doctor/receivers.h"

#include "base/clock.h"

static bool check_url(mxh_doctor_t *doctor, const mxh_subscriber_t *subscriber,
                      const mxh_policy_t *policy)
{
    mxh_vetting_t vetting = mxh_subscriber_vet(subscriber->url, policy, doctor->pool);

    if (!vetting.fault) {
        return true;
    }
    mxh_doctor_find(doctor, MXH_PROBLEM, "Nothing reaches %s: %s", subscriber->title,
                    vetting.fault);
    if (vetting.refused->nelts) {
        mxh_doctor_advise(
            doctor,
            "If the receiver is yours, httpd needs \"MxHeadlessWebhookAllowNetworks %s\"%s.",
            apr_array_pstrcat(doctor->pool, vetting.refused, ' '),
            doctor->knows_httpd ? " from its administrator"
                                : ", and doctor the same with --allow-networks");
    }
    else {
        mxh_doctor_advise_action(doctor, "Edit it, and give it a URL that works.",
                                 "Give it a URL that works, with \"mxheadless edit " MXH_ID
                                 " --url=URL\".",
                                 subscriber->id);
    }
    return false;
}

const apr_array_header_t *mxh_doctor_check_urls(mxh_doctor_t *doctor, const mxh_policy_t *policy,
                                                apr_time_t deadline)
{
    apr_array_header_t *reachable = apr_array_make(doctor->pool, 4, sizeof(void *));

    for (int i = 0; doctor->subscribers && i < doctor->subscribers->nelts; i++) {
        const mxh_subscriber_t *subscriber =
            &APR_ARRAY_IDX(doctor->subscribers, i, mxh_subscriber_t);

        if (deadline && mxh_clock_steady() > deadline) {
            mxh_doctor_find(doctor, MXH_WARNING,
                            "Names are slow to resolve; URLs left unchecked: %d",
                            doctor->subscribers->nelts - i);
            mxh_doctor_advise(doctor, "Ping those subscriptions one by one.");
            break;
        }
        if (check_url(doctor, subscriber, policy)) {
            APR_ARRAY_PUSH(reachable, const mxh_subscriber_t *) = subscriber;
        }
    }
    return reachable;
}

void mxh_doctor_judge_ping(mxh_doctor_t *doctor, const mxh_subscriber_t *subscriber,
                           const mxh_delivery_t *ping)
{
    if (ping->outcome == MXH_DELIVERED) {
        mxh_doctor_find(doctor, MXH_FINE, "The receiver of %s answers %d", subscriber->title,
                        ping->status);
    }
    else if (ping->status / 100 == 3) {
        mxh_doctor_find(doctor, MXH_PROBLEM, "The receiver of %s answers %s", subscriber->title,
                        ping->error);
        mxh_doctor_advise(
            doctor,
            "Redirects are not followed. Give it the final URL, with \"mxheadless edit " MXH_ID
            " --url=URL\".",
            subscriber->id);
    }
    else if (ping->status) {
        mxh_doctor_find(doctor, MXH_WARNING, "The receiver of %s answers %s", subscriber->title,
                        ping->error);
        mxh_doctor_advise(doctor,
                          "Check its secret and its log, unless it just rejects webhook.ping.");
    }
    else {
        mxh_doctor_find(doctor, MXH_PROBLEM, "No answer from %s: %s", subscriber->title,
                        ping->error);
        mxh_doctor_advise(doctor, "Check the receiver, then try \"mxheadless ping " MXH_ID "\".",
                          subscriber->id);
    }
}
