-- MODX's users, cut down, for either database. Only the console reads them.

CREATE TABLE IF NOT EXISTS modx_users (
    id int NOT NULL PRIMARY KEY, username varchar(100) NOT NULL,
    active int NOT NULL DEFAULT 1, sudo int NOT NULL DEFAULT 0);
CREATE TABLE IF NOT EXISTS modx_user_attributes (
    internalKey int NOT NULL PRIMARY KEY, blocked int NOT NULL DEFAULT 0,
    blockeduntil int NOT NULL DEFAULT 0, blockedafter int NOT NULL DEFAULT 0);
