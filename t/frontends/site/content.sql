-- What the example front ends show, beyond the columns that the module needs.

ALTER TABLE modx_site_content
    ADD IF NOT EXISTS alias varchar(191) DEFAULT '',
    ADD IF NOT EXISTS content mediumtext,
    ADD IF NOT EXISTS template int NOT NULL DEFAULT 0,
    ADD IF NOT EXISTS menuindex int NOT NULL DEFAULT 0,
    ADD IF NOT EXISTS pub_date int NOT NULL DEFAULT 0,
    ADD IF NOT EXISTS unpub_date int NOT NULL DEFAULT 0,
    ADD IF NOT EXISTS isfolder tinyint(1) unsigned NOT NULL DEFAULT 0,
    ADD IF NOT EXISTS uri_override tinyint(1) unsigned NOT NULL DEFAULT 0,
    ADD IF NOT EXISTS hidemenu tinyint(1) unsigned NOT NULL DEFAULT 0;

CREATE TABLE IF NOT EXISTS modx_document_groups (
    id int unsigned NOT NULL AUTO_INCREMENT PRIMARY KEY,
    document_group int NOT NULL,
    document int NOT NULL
);

CREATE TABLE IF NOT EXISTS modx_site_tmplvar_contentvalues (
    id int unsigned NOT NULL AUTO_INCREMENT PRIMARY KEY,
    tmplvarid int NOT NULL,
    contentid int NOT NULL,
    value mediumtext NOT NULL
) DEFAULT CHARSET=utf8mb4;

CREATE TABLE IF NOT EXISTS modx_site_tmplvars (
    id int unsigned NOT NULL AUTO_INCREMENT PRIMARY KEY,
    name varchar(50) NOT NULL,
    default_text mediumtext
) DEFAULT CHARSET=utf8mb4;

CREATE TABLE IF NOT EXISTS modx_site_tmplvar_templates (
    tmplvarid int NOT NULL,
    templateid int NOT NULL,
    PRIMARY KEY (tmplvarid, templateid)
);

CREATE TABLE IF NOT EXISTS modx_site_templates (
    id int unsigned NOT NULL AUTO_INCREMENT PRIMARY KEY,
    templatename varchar(50) NOT NULL
) DEFAULT CHARSET=utf8mb4;

CREATE TABLE IF NOT EXISTS modx_site_htmlsnippets (
    id int unsigned NOT NULL AUTO_INCREMENT PRIMARY KEY,
    name varchar(50) NOT NULL,
    snippet mediumtext
) DEFAULT CHARSET=utf8mb4;
