#!/usr/bin/env bash
# Writes the dumps and expected outputs in this directory from posts.jsonl, whose posts are invented.
# They were written by release 0.1.0 (commit 4d0ef89). Never write them with a later version.
#
# usage: write_dumps.sh EMPTY_POSTGRESQL_URL COMMAND_OF_THE_RELEASE...
set -euo pipefail
postgresql_url=$1
shift
output_directory=$(cd "$(dirname "$0")" && pwd)
mkdir /tmp/format-1
trap 'rm -r /tmp/format-1' EXIT
cd /tmp/format-1
cp "$output_directory/posts.jsonl" .
sleep 61 # A file gets a checkpoint only when it has been unchanged for a minute.

write_store() {
    "$@" ingest posts.jsonl --keep-field party
    "$@" correct merge Zentrix Zentra
    "$@" correct split "Barack Obama" Obama
    "$@" correct link Orvane Orvane_Group
    "$@" correct unlink Germany
    "$@" correct hide video
    "$@" correct hide Kelvo close factory
    "$@" forget --post 9000000014
    "$@" forget --author di_erased
    "$@" forget --older-than 20y
}

export CLAIMGRAPH_HOME=/tmp/format-1/postgresql
DATABASE_URL=$postgresql_url write_store "$@"
pg_dump --inserts --no-owner "$postgresql_url" |
    grep -vE '^(--|\\|SET |SELECT pg_catalog.set_config|$)' >"$output_directory/postgresql.sql"

export CLAIMGRAPH_HOME=/tmp/format-1/sqlite
write_store "$@"
sqlite3 sqlite/claimgraph.sqlite3 .dump >"$output_directory/sqlite.sql"
"$@" export "$output_directory/expected_claims.jsonl" --with-text --with-authors
