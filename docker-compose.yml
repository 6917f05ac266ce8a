# PostgreSQL, the trainer and the four services. Start them with deploy/start.sh; docs/containers.md has the rest.
name: shortlist

x-confined: &confined
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  restart: unless-stopped
  logging:
    driver: local # It rotates, unlike the default.

x-store: &store
  SHORTLIST_DATABASE_URL: postgresql://shortlist:${DATABASE_PASSWORD:?run deploy/start.sh, which writes it to .env}@postgres:5432/shortlist

x-shortlist: &shortlist
  <<: *confined
  image: localhost/shortlist
  pull_policy: never # The trainer's entry builds it.
  init: true
  tmpfs: [/tmp]
  env_file:
    - path: shortlist.env
      required: false
  environment:
    <<: *store
    SHORTLIST_SERVING__SECRET: ${SERVICE_SECRET:?run deploy/start.sh, which writes it to .env}
    SHORTLIST_SERVING__CANDIDATES_ADDRESS: candidates:50052
    SHORTLIST_SERVING__FEATURES_ADDRESS: features:50053
    SHORTLIST_SERVING__RANKING_ADDRESS: ranking:50054
  volumes:
    - home:/var/lib/shortlist:ro
    - /var/cache/shortlist # numba's compiled code: a volume for each container, which outlives a restart.
  depends_on:
    postgres:
      condition: service_healthy

x-probe: &probe
  interval: 30s
  timeout: 10s
  retries: 3
  start_period: 3m # A first start compiles the kernels.
  start_interval: 3s

services:
  postgres:
    <<: *confined
    image: postgres:17
    user: postgres
    environment:
      POSTGRES_USER: shortlist
      POSTGRES_DB: shortlist
      POSTGRES_PASSWORD: ${DATABASE_PASSWORD:?run deploy/start.sh, which writes it to .env}
    volumes:
      - database:/var/lib/postgresql/data
    tmpfs: [/tmp, "/var/run/postgresql:mode=1777"]
    shm_size: 256mb
    healthcheck:
      # Over TCP, because the server that sets up a new cluster answers on the socket, and then stops.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, shortlist]
      interval: 5s
      retries: 24

  trainer:
    <<: *shortlist
    build: .
    command: [train, --every, "${TRAIN_EVERY:-6h}"]
    environment:
      <<: *store
      TMPDIR: /var/cache/shortlist # An import's scratch files can be too large for /tmp, which is memory.
    volumes:
      - home:/var/lib/shortlist
      - /var/cache/shortlist

  candidates:
    <<: *shortlist
    command: [serve, candidates, --host, 0.0.0.0]
    healthcheck:
      <<: *probe
      test: [CMD, python, -m, shortlist_cli.probe, candidates]

  features:
    <<: *shortlist
    command: [serve, features, --host, 0.0.0.0]
    healthcheck:
      <<: *probe
      test: [CMD, python, -m, shortlist_cli.probe, features]

  ranking:
    <<: *shortlist
    command: [serve, ranking, --host, 0.0.0.0]
    healthcheck:
      <<: *probe
      test: [CMD, python, -m, shortlist_cli.probe, ranking]

  gateway:
    <<: *shortlist
    command: [serve, gateway, --host, 0.0.0.0, --http-port, "8080"]
    ports:
      - 127.0.0.1:${GATEWAY_PORT:-50051}:50051
      - 127.0.0.1:${HTTP_PORT:-8080}:8080
    healthcheck:
      <<: *probe
      test: [CMD, python, -m, shortlist_cli.probe, gateway]

volumes:
  database:
  home:
