# Put three secrets in .env, then run `docker compose up --build`:
#   for name in KEELSON_ADMIN_KEY KEELSON_SECRET_KEY POSTGRES_PASSWORD; do echo "$name=$(openssl rand -hex 32)"; done >> .env
# Whatever else .env holds, such as OPENAI_API_KEY, also reaches the API and the worker.
name: keelson

x-keelson: &keelson
  build: .
  init: true
  restart: unless-stopped
  # Longer than [runtime] shutdown_grace_seconds, so that runs finish or are handed over.
  stop_grace_period: 35s
  env_file:
    - path: .env
      required: false
  environment:
    PORT: 8080
    DATABASE_URL: postgres://keelson:${POSTGRES_PASSWORD:?set it in .env}@postgres/keelson
    REDIS_URL: redis://redis
    KEELSON_ADMIN_KEY: ${KEELSON_ADMIN_KEY:?set it in .env}
    KEELSON_SECRET_KEY: ${KEELSON_SECRET_KEY:?set it in .env}
    KEELSON_PREVIOUS_SECRET_KEYS: ${KEELSON_PREVIOUS_SECRET_KEYS:-}
  volumes:
    - data:/data

services:
  api:
    <<: *keelson
    command: [serve, --no-worker]
    ports:
      - 127.0.0.1:8080:8080
    healthcheck:
      test:
        - CMD
        - node
        - -e
        - "fetch('http://127.0.0.1:8080/readiness').then((reply) => process.exit(reply.ok ? 0 : 1))"
      interval: 5s
      start_period: 30s
    depends_on:
      postgres: { condition: service_healthy }
      redis: { condition: service_healthy }

  worker:
    <<: *keelson
    command: [worker]
    healthcheck:
      test:
        - CMD
        - node
        - -e
        - "fetch('http://127.0.0.1:9464/readiness').then((reply) => process.exit(reply.ok ? 0 : 1))"
      interval: 5s
      start_period: 30s
    # The API migrates the database.
    depends_on:
      api: { condition: service_healthy }

  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: keelson
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      # Over TCP, since the server that sets up a new volume answers on its socket too.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, keelson]
      interval: 2s
      start_period: 30s

  redis:
    image: redis:8
    restart: unless-stopped
    # Postgres holds everything that must last.
    command: [redis-server, --save, '', --maxmemory-policy, noeviction]
    healthcheck:
      test: [CMD, redis-cli, ping]
      interval: 2s

volumes:
  data:
  postgres:
