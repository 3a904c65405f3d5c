/* Keeps a quarter of httpd's workers free of API requests that wait for PHP. */
#ifndef MXH_PLACES_H
#define MXH_PLACES_H

#include "httpd/gate/decision.h"

/* In the parent. */
bool mxh_places_attach(server_rec *main_server);

/* False where the request is to be refused. */
bool mxh_places_take(mxh_decision_t *decision);

/* Unless it has none. */
void mxh_places_give_back(mxh_decision_t *decision);

int mxh_places_used(void);
int mxh_places_total(void);

#endif
