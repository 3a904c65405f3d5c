-- The tables of mxHeadless, and those columns of MODX's own that the module and the stand-in use.

CREATE TABLE modx_mxheadless_webhook_subscriptions (
    id integer PRIMARY KEY AUTOINCREMENT,
    name text NOT NULL DEFAULT '',
    url text NOT NULL,
    secret text NOT NULL DEFAULT '',
    events text,
    active integer NOT NULL DEFAULT 1,
    created_on integer NOT NULL DEFAULT 0
);
CREATE INDEX modx_subscriptions_active ON modx_mxheadless_webhook_subscriptions (active);

CREATE TABLE modx_mxheadless_webhook_deliveries (
    id integer PRIMARY KEY AUTOINCREMENT,
    subscription_id integer NOT NULL DEFAULT 0,
    event text NOT NULL,
    payload text NOT NULL,
    url text NOT NULL,
    secret text NOT NULL DEFAULT '',
    status text NOT NULL DEFAULT 'pending',
    attempts integer NOT NULL DEFAULT 0,
    last_error text,
    created_on integer NOT NULL DEFAULT 0,
    delivered_on integer DEFAULT NULL,
    next_attempt_on integer DEFAULT NULL
);
CREATE INDEX modx_deliveries_status ON modx_mxheadless_webhook_deliveries (status);
CREATE INDEX modx_deliveries_subscription_id ON modx_mxheadless_webhook_deliveries (subscription_id);
CREATE INDEX modx_deliveries_next_attempt_on ON modx_mxheadless_webhook_deliveries (next_attempt_on);

CREATE TABLE modx_mxheadless_api_keys (
    id integer PRIMARY KEY AUTOINCREMENT,
    lookup_id text NOT NULL COLLATE NOCASE,
    secret_hash text NOT NULL,
    name text NOT NULL DEFAULT '',
    scopes text,
    expires_on integer DEFAULT NULL,
    revoked integer NOT NULL DEFAULT 0,
    created_by integer NOT NULL DEFAULT 0,
    created_on integer NOT NULL DEFAULT 0,
    last_used_on integer DEFAULT NULL,
    rate_limit_max integer DEFAULT NULL,
    rate_limit_window integer DEFAULT NULL
);
CREATE UNIQUE INDEX modx_api_keys_lookup_id ON modx_mxheadless_api_keys (lookup_id);
CREATE INDEX modx_api_keys_revoked ON modx_mxheadless_api_keys (revoked);
CREATE INDEX modx_api_keys_expires_on ON modx_mxheadless_api_keys (expires_on);

CREATE TABLE modx_mxheadless_oauth_clients (
    id integer PRIMARY KEY AUTOINCREMENT,
    client_id text NOT NULL COLLATE NOCASE,
    client_secret_hash text NOT NULL,
    name text NOT NULL DEFAULT '',
    scopes text,
    grant_types text,
    revoked integer NOT NULL DEFAULT 0,
    created_on integer NOT NULL DEFAULT 0,
    rate_limit_max integer DEFAULT NULL,
    rate_limit_window integer DEFAULT NULL
);
CREATE UNIQUE INDEX modx_oauth_clients_client_id ON modx_mxheadless_oauth_clients (client_id);
CREATE INDEX modx_oauth_clients_revoked ON modx_mxheadless_oauth_clients (revoked);

CREATE TABLE modx_mxheadless_oauth_tokens (
    id integer PRIMARY KEY AUTOINCREMENT,
    token_id text NOT NULL COLLATE NOCASE,
    token_hash text NOT NULL,
    client_id integer NOT NULL DEFAULT 0,
    user_id integer DEFAULT NULL,
    scopes text,
    expires_on integer NOT NULL DEFAULT 0,
    revoked integer NOT NULL DEFAULT 0,
    created_on integer NOT NULL DEFAULT 0,
    last_used_on integer DEFAULT NULL
);
CREATE UNIQUE INDEX modx_oauth_tokens_token_id ON modx_mxheadless_oauth_tokens (token_id);
CREATE INDEX modx_oauth_tokens_client_id ON modx_mxheadless_oauth_tokens (client_id);
CREATE INDEX modx_oauth_tokens_expires_on ON modx_mxheadless_oauth_tokens (expires_on);
CREATE INDEX modx_oauth_tokens_revoked ON modx_mxheadless_oauth_tokens (revoked);

CREATE TABLE modx_mxheadless_api_log (
    id integer PRIMARY KEY AUTOINCREMENT,
    request_id text NOT NULL DEFAULT '',
    identity_key text NOT NULL DEFAULT '',
    method text NOT NULL DEFAULT '',
    path text NOT NULL DEFAULT '',
    context_key text NOT NULL DEFAULT '',
    api_key_id integer DEFAULT NULL,
    status_code integer NOT NULL DEFAULT 0,
    duration_ms integer NOT NULL DEFAULT 0,
    created_on integer NOT NULL DEFAULT 0
);
CREATE INDEX modx_api_log_request_id ON modx_mxheadless_api_log (request_id);
CREATE INDEX modx_api_log_identity_key ON modx_mxheadless_api_log (identity_key);
CREATE INDEX modx_api_log_api_key_id ON modx_mxheadless_api_log (api_key_id);
CREATE INDEX modx_api_log_created_on ON modx_mxheadless_api_log (created_on);

CREATE TABLE modx_system_settings (
    `key` text NOT NULL PRIMARY KEY COLLATE NOCASE,
    `value` text NOT NULL
);

CREATE TABLE modx_session (
    id text NOT NULL PRIMARY KEY,
    access integer NOT NULL,
    data text
);

CREATE TABLE modx_site_content (
    id integer PRIMARY KEY AUTOINCREMENT,
    pagetitle text NOT NULL DEFAULT '',
    context_key text NOT NULL DEFAULT 'web',
    uri text,
    parent integer NOT NULL DEFAULT 0,
    published integer NOT NULL DEFAULT 0,
    deleted integer NOT NULL DEFAULT 0,
    deletedon integer NOT NULL DEFAULT 0,
    content text,
    isfolder integer NOT NULL DEFAULT 0,
    menuindex integer NOT NULL DEFAULT 0,
    pub_date integer NOT NULL DEFAULT 0,
    unpub_date integer NOT NULL DEFAULT 0,
    editedon integer NOT NULL DEFAULT 0
);
CREATE INDEX modx_site_content_parent ON modx_site_content (parent);

CREATE TABLE modx_manager_log (
    id integer PRIMARY KEY AUTOINCREMENT,
    `user` integer NOT NULL DEFAULT 0,
    occurred text DEFAULT NULL,
    `action` text NOT NULL DEFAULT '',
    classKey text NOT NULL DEFAULT '',
    item text NOT NULL DEFAULT '0'
);
