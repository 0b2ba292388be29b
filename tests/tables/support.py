"""Reading tables back as a user's program would see them."""

from decimal import Decimal

from sqlglot import parse_one

from tableagent.limits import Deadline


def query(catalog, sql, deadline=None, data=None):
    with catalog.backend.query(
        parse_one(sql, dialect="duckdb"), deadline or Deadline(), data
    ) as found:
        return [[float(v) if isinstance(v, Decimal) else v for v in row] for row in found.rows]


class Loaded:
    """One table of a catalog, with its typed values at hand."""

    def __init__(self, catalog, name=None):
        self.catalog = catalog
        self.table = catalog.tables[name] if name else next(iter(catalog.tables.values()))
        self.columns = {column.name: column for column in self.table.columns}
        self.names = list(self.columns)
        self.said = " ".join(
            note
            for part in (self.table, *self.table.columns)
            for note in (*part.notes, *part.details)
        )

    def select(self, fields, where="true"):
        sql = f"SELECT {', '.join(fields)} FROM {self.table.relation} WHERE {where} ORDER BY row_id"
        return query(self.catalog, sql)

    @property
    def rows(self):
        flag = self.table.total_flag
        return self.select([c.value for c in self.table.columns], f"NOT {flag}" if flag else "true")

    @property
    def totals(self):
        return [row[0] for row in self.select(["row_id"], self.table.total_flag or "false")]

    def __getitem__(self, name):
        return [row[self.names.index(name)] for row in self.rows]

    def written(self, name):
        return [row[0] for row in self.select([self.columns[name].written])]
