from django.db import connection


def queries_of(work, *arguments):
    """The statements that it runs, savepoints aside."""
    statements = []

    def note(execute, sql, *rest):
        statements.append(sql.strip())
        return execute(sql, *rest)

    with connection.execute_wrapper(note):
        work(*arguments)
    return [sql for sql in statements if not sql.startswith(("SAVEPOINT", "RELEASE"))]
