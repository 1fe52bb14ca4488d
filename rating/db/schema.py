from django.apps import apps
from django.db import connection


def missing_columns() -> list[str]:
    """Lists the columns that a model declares and the database lacks, as when a migration was never written."""
    missing = []
    present = connection.introspection.table_names()
    with connection.cursor() as cursor:
        for model in apps.get_models():
            table = model._meta.db_table
            described = connection.introspection.get_table_description(cursor, table) if table in present else ()
            stored = {column.name for column in described}
            missing += [f"{table}.{field.column}" for field in model._meta.local_fields if field.column not in stored]
    return missing
