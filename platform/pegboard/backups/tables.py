"""What Pegboard keeps in Postgres, as the catalogue tells it, so that a new table cannot be forgotten."""

import msgspec
import psycopg
from django.apps import apps
from django.db import connection


class Table(msgspec.Struct):
    name: str
    columns: list[str]
    # A partitioned table has no rows of its own. Its partitions name it as `parent`.
    partitioned: bool
    parent: str | None
    bounds: str | None
    # In COPY's binary format, and not compressed.
    binary: bool = False


_TABLES = """
SELECT c.relname,
       ARRAY(SELECT attname::text FROM pg_attribute
             WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped AND attgenerated = ''
             ORDER BY attnum),
       c.relkind = 'p', parent.relname, pg_get_expr(c.relpartbound, c.oid)
FROM pg_class c
LEFT JOIN pg_inherits ON inhrelid = c.oid
LEFT JOIN pg_class parent ON parent.oid = inhparent
WHERE c.relkind IN ('r', 'p') AND c.relnamespace = quote_ident(current_schema())::regnamespace
ORDER BY c.relname
"""
_SEQUENCES = """
SELECT owner.relname, attname, pg_sequence_last_value(s.oid)
FROM pg_class s
JOIN pg_depend ON objid = s.oid AND classid = 'pg_class'::regclass AND deptype IN ('a', 'i')
JOIN pg_class owner ON owner.oid = refobjid
JOIN pg_attribute ON attrelid = owner.oid AND attnum = refobjsubid
WHERE s.relkind = 'S' AND s.relnamespace = owner.relnamespace AND owner.relname = ANY(%s)
  AND owner.relnamespace = quote_ident(current_schema())::regnamespace
"""


def raw_connection() -> psycopg.Connection:
    """The psycopg connection under Django's, in the same transaction."""
    connection.ensure_connection()
    raw: psycopg.Connection = connection.connection
    return raw


def own_tables() -> list[Table]:
    """Those of models, and those named after an app. Other software's tables are left alone."""
    modelled = {model._meta.db_table for model in apps.get_models(include_auto_created=True)}
    prefixes = ("django_", *(f"{app.label}_" for app in apps.get_app_configs()))
    found = [Table(*row) for row in raw_connection().execute(_TABLES)]
    return [t for t in found if (name := t.parent or t.name) in modelled or name.startswith(prefixes)]


def sequences(tables: list[Table]) -> list[tuple[str, str, int]]:
    """The last id that each table has given out, with its column."""
    rows = raw_connection().execute(_SEQUENCES, [[table.name for table in tables]])
    return [(table, column, last) for table, column, last in rows if last is not None]


def others_are_connected() -> bool:
    """Whether another Pegboard process is using the database."""
    others = raw_connection().execute(
        "SELECT FROM pg_stat_activity WHERE datname = current_database() "
        "AND application_name LIKE 'pegboard%' AND pid <> pg_backend_pid()"
    )
    return others.rowcount > 0
