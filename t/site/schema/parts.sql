-- More of MODX's tables, cut down, for either database. The module does without them.

CREATE TABLE modx_site_tmplvar_contentvalues (
    tmplvarid int NOT NULL, contentid int NOT NULL, value text, PRIMARY KEY (contentid, tmplvarid));
CREATE TABLE modx_document_groups (
    document_group int NOT NULL, document int NOT NULL, PRIMARY KEY (document, document_group));
CREATE TABLE modx_site_htmlsnippets (id int NOT NULL PRIMARY KEY, name text, snippet text);
CREATE TABLE modx_site_snippets (id int NOT NULL PRIMARY KEY, name text, snippet text);
CREATE TABLE modx_site_templates (id int NOT NULL PRIMARY KEY, templatename text, content text);
CREATE TABLE modx_site_tmplvars (id int NOT NULL PRIMARY KEY, name text, default_text text);
CREATE TABLE modx_site_tmplvar_templates (tmplvarid int NOT NULL, templateid int NOT NULL);
CREATE TABLE modx_categories (id int NOT NULL PRIMARY KEY, category text);
CREATE TABLE modx_content_type (id int NOT NULL PRIMARY KEY, name text);
CREATE TABLE modx_context (`key` varchar(100) NOT NULL PRIMARY KEY, name text);
CREATE TABLE modx_context_setting (context_key varchar(100), `key` varchar(50), value text);
CREATE TABLE modx_access_resource_groups (target varchar(100), principal int, policy int);
