#!/bin/sh
# Build and start the containers. The first time, make the secrets and print an API key. Safe to repeat.
# With --demo, also import a simulated cinema and train on it.
set -eu
cd "$(dirname "$0")/.."

case "$*" in
"" | --demo) ;;
*) echo "Usage: deploy/start.sh [--demo]" >&2 && exit 2 ;;
esac

if ! docker compose version >/dev/null 2>&1; then
    echo "Error: Docker Compose is missing: install Docker with its Compose plugin." >&2
    exit 1
fi

random_hex() { od -An -N32 -tx1 /dev/urandom | tr -d ' \n'; }

umask 077
for name in DATABASE_PASSWORD SERVICE_SECRET; do
    grep -qs "^$name=" .env || printf '\n%s=%s\n' "$name" "$(random_hex)" >>.env
done

docker compose build trainer

# The gateway listens off its container's loopback, which it refuses to do until a key exists.
keys=$(docker compose run --rm -T trainer keys list --json)
if [ "$keys" = "[]" ]; then
    docker compose run --rm -T trainer keys create --scope admin --name first
fi

if [ "$*" = --demo ]; then
    # A running trainer would see the events arrive, and take the one training lock first.
    docker compose stop trainer
    docker compose run --rm -T trainer demo --no-serve
fi

docker compose up --detach --wait
echo "The console is at http://$(docker compose port gateway 8080): sign in with an admin key."
