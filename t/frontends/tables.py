"""MODX's tables, by their own names."""

import re


class Tables:
    """SQL takes ? placeholders, and names any table without its prefix: {site_content}."""

    def __init__(self, database):
        self._database = database

    def query(self, sql, *values):
        return self._database.query(re.sub(r"\{(\w+)\}", rf"{self._database.prefix}\1", sql),
                                    *values)

    def value(self, sql, *values):
        """The first column of the first row, or None."""
        rows = self.query(sql, *values)
        return next(iter(rows[0].values())) if rows else None

    def insert(self, table, **columns):
        return self._database.insert(table, columns)

    def resource(self, resource_id):
        return self.query("SELECT * FROM {site_content} WHERE id = ?", resource_id)[0]

    def update_resource(self, resource_id, **columns):
        assignments = ", ".join(f"`{name}` = ?" for name in columns)
        self.query(f"UPDATE {{site_content}} SET {assignments} WHERE id = ?",
                   *columns.values(), resource_id)

    def subtitle(self, resource_id):
        """The resource's own value of the TV, or None."""
        return self.value(
            "SELECT value FROM {site_tmplvar_contentvalues} JOIN {site_tmplvars} AS tv"
            " ON tv.id = tmplvarid WHERE name = 'subtitle' AND contentid = ?", resource_id)
