/* Tells the command what became of its request: see limits/probe_words.h. */
#ifndef MXH_PROBE_ANSWER_H
#define MXH_PROBE_ANSWER_H

#include "httpd/gate/decision.h"

/* If the request asks. It must come before PHP's rate headers give way to ours. */
void mxh_probe_answer(request_rec *r, const mxh_decision_t *decision);

#endif
