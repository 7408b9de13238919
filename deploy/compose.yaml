# NEWKIND_ADMIN_KEY=… REDIS_PASSWORD=… docker compose -f deploy/compose.yaml up
# Make both with `openssl rand -hex 24`.
name: newkind

services:
  newkind:
    build: {context: .., target: cpu}
    image: newkind:cpu
    init: true
    restart: unless-stopped
    stop_grace_period: 70s
    ports: ["127.0.0.1:8080:8080"]
    environment:
      NEWKIND_ADMIN_KEY: ${NEWKIND_ADMIN_KEY:?set it to 20 or more random characters}
      NEWKIND_REDIS_URL: redis://:${REDIS_PASSWORD:?set it to random letters and digits}@redis:6379
    volumes: ["bundles:/data"]
    networks: [default, store]
    depends_on:
      redis: {condition: service_healthy}

  redis:
    image: redis:8
    restart: unless-stopped
    user: redis
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?set it to random letters and digits}
    # The password goes in through a file, since other users can read a process's arguments.
    command:
      - sh
      - -c
      - umask 077; printenv REDISCLI_AUTH | sed 's/^/requirepass /' >/tmp/redis.conf;
        exec redis-server /tmp/redis.conf --dir /data --appendonly yes --appendfsync always --save ''
    healthcheck:
      test: ["CMD-SHELL", "redis-cli ping | grep -q PONG"]
      interval: 2s
      retries: 150
    volumes: ["redis:/data"]
    networks: [store]

networks:
  store: {internal: true}

volumes:
  bundles:
  redis:
