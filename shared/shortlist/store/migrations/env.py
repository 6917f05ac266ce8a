"""Run by Alembic, inside the transaction that `migrate` has begun."""

from alembic import context

from shortlist.store.migrations import FORMAT_TABLE

context.configure(connection=context.config.attributes["connection"], version_table=FORMAT_TABLE)
context.run_migrations()
