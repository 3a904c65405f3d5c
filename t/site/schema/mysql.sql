-- The tables of mxHeadless, and those columns of MODX's own that the module and the stand-in use.

CREATE TABLE modx_mxheadless_webhook_subscriptions (
    id int unsigned NOT NULL AUTO_INCREMENT PRIMARY KEY,
    name varchar(255) NOT NULL DEFAULT '',
    url varchar(2048) NOT NULL,
    secret varchar(255) NOT NULL DEFAULT '',
    events text,
    active tinyint(1) unsigned NOT NULL DEFAULT 1,
    created_on int unsigned NOT NULL DEFAULT 0,
    KEY active (active)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_unicode_ci;

CREATE TABLE modx_mxheadless_webhook_deliveries (
    id int unsigned NOT NULL AUTO_INCREMENT PRIMARY KEY,
    subscription_id int unsigned NOT NULL DEFAULT 0,
    event varchar(128) NOT NULL,
    payload longtext NOT NULL,
    url varchar(2048) NOT NULL,
    secret varchar(255) NOT NULL DEFAULT '',
    status varchar(32) NOT NULL DEFAULT 'pending',
    attempts int unsigned NOT NULL DEFAULT 0,
    last_error text,
    created_on int unsigned NOT NULL DEFAULT 0,
    delivered_on int unsigned DEFAULT NULL,
    next_attempt_on int unsigned DEFAULT NULL,
    KEY status (status),
    KEY subscription_id (subscription_id),
    KEY next_attempt_on (next_attempt_on)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_unicode_ci;

CREATE TABLE modx_mxheadless_api_keys (
    id int unsigned NOT NULL AUTO_INCREMENT PRIMARY KEY,
    lookup_id varchar(32) NOT NULL,
    secret_hash varchar(255) NOT NULL,
    name varchar(255) NOT NULL DEFAULT '',
    scopes text,
    expires_on int unsigned DEFAULT NULL,
    revoked tinyint(1) unsigned NOT NULL DEFAULT 0,
    created_by int unsigned NOT NULL DEFAULT 0,
    created_on int unsigned NOT NULL DEFAULT 0,
    last_used_on int unsigned DEFAULT NULL,
    rate_limit_max int unsigned DEFAULT NULL,
    rate_limit_window int unsigned DEFAULT NULL,
    UNIQUE KEY lookup_id (lookup_id),
    KEY revoked (revoked),
    KEY expires_on (expires_on)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_unicode_ci;

CREATE TABLE modx_mxheadless_oauth_clients (
    id int unsigned NOT NULL AUTO_INCREMENT PRIMARY KEY,
    client_id varchar(64) NOT NULL,
    client_secret_hash varchar(255) NOT NULL,
    name varchar(255) NOT NULL DEFAULT '',
    scopes text,
    grant_types text,
    revoked tinyint(1) unsigned NOT NULL DEFAULT 0,
    created_on int unsigned NOT NULL DEFAULT 0,
    rate_limit_max int unsigned DEFAULT NULL,
    rate_limit_window int unsigned DEFAULT NULL,
    UNIQUE KEY client_id (client_id),
    KEY revoked (revoked)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_unicode_ci;

CREATE TABLE modx_mxheadless_oauth_tokens (
    id int unsigned NOT NULL AUTO_INCREMENT PRIMARY KEY,
    token_id varchar(32) NOT NULL,
    token_hash varchar(255) NOT NULL,
    client_id int unsigned NOT NULL DEFAULT 0,
    user_id int unsigned DEFAULT NULL,
    scopes text,
    expires_on int unsigned NOT NULL DEFAULT 0,
    revoked tinyint(1) unsigned NOT NULL DEFAULT 0,
    created_on int unsigned NOT NULL DEFAULT 0,
    last_used_on int unsigned DEFAULT NULL,
    UNIQUE KEY token_id (token_id),
    KEY client_id (client_id),
    KEY expires_on (expires_on),
    KEY revoked (revoked)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_unicode_ci;

CREATE TABLE modx_mxheadless_api_log (
    id int unsigned NOT NULL AUTO_INCREMENT PRIMARY KEY,
    request_id varchar(64) NOT NULL DEFAULT '',
    identity_key varchar(128) NOT NULL DEFAULT '',
    method varchar(8) NOT NULL DEFAULT '',
    path varchar(2048) NOT NULL DEFAULT '',
    context_key varchar(64) NOT NULL DEFAULT '',
    api_key_id int unsigned DEFAULT NULL,
    status_code smallint unsigned NOT NULL DEFAULT 0,
    duration_ms int unsigned NOT NULL DEFAULT 0,
    created_on int unsigned NOT NULL DEFAULT 0,
    KEY request_id (request_id),
    KEY identity_key (identity_key),
    KEY api_key_id (api_key_id),
    KEY created_on (created_on)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_unicode_ci;

CREATE TABLE modx_system_settings (
    `key` varchar(50) NOT NULL PRIMARY KEY,
    `value` text NOT NULL
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_unicode_ci;

CREATE TABLE modx_session (
    id varchar(191) NOT NULL PRIMARY KEY,
    access int unsigned NOT NULL,
    data mediumtext
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_general_ci;

CREATE TABLE modx_site_content (
    id int unsigned NOT NULL AUTO_INCREMENT PRIMARY KEY,
    pagetitle varchar(191) NOT NULL DEFAULT '',
    context_key varchar(100) NOT NULL DEFAULT 'web',
    uri text,
    parent int unsigned NOT NULL DEFAULT 0,
    published tinyint(1) unsigned NOT NULL DEFAULT 0,
    deleted tinyint(1) unsigned NOT NULL DEFAULT 0,
    deletedon int unsigned NOT NULL DEFAULT 0,
    content mediumtext,
    isfolder int NOT NULL DEFAULT 0,
    menuindex int NOT NULL DEFAULT 0,
    pub_date int NOT NULL DEFAULT 0,
    unpub_date int NOT NULL DEFAULT 0,
    editedon int unsigned NOT NULL DEFAULT 0,
    KEY parent (parent),
    KEY pub_date (pub_date),
    KEY unpub_date (unpub_date)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_unicode_ci;

CREATE TABLE modx_manager_log (
    id int unsigned NOT NULL AUTO_INCREMENT PRIMARY KEY,
    `user` int unsigned NOT NULL DEFAULT 0,
    occurred datetime DEFAULT NULL,
    `action` varchar(100) NOT NULL DEFAULT '',
    classKey varchar(100) NOT NULL DEFAULT '',
    item varchar(255) NOT NULL DEFAULT '0'
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_unicode_ci;
