set -e
export PGDATA=/var/lib/postgresql/data
if [ ! -d $PGDATA ]; then
  initdb --no-sync --no-instructions --locale=C --encoding=UTF8 --auth-local=trust --auth-host=scram-sha-256 >/dev/null
  echo "host all all all scram-sha-256" >>$PGDATA/pg_hba.conf
  printf '%s\n' "listen_addresses = '*'" "unix_socket_directories = '/tmp'" "shared_buffers = 16MB" \
    "fsync = off" "jit = off" >>$PGDATA/postgresql.conf
  printf '%s\n' "CREATE ROLE $POSTGRES_USER LOGIN PASSWORD '$POSTGRES_PASSWORD'" \
    "CREATE DATABASE $POSTGRES_DB OWNER $POSTGRES_USER" | postgres --single postgres >/dev/null 2>&1
  { echo "SET ROLE $POSTGRES_USER;"; cat /app/schema.sql; } | postgres --single -j "$POSTGRES_DB" >/dev/null 2>&1
fi
exec postgres "$@"
