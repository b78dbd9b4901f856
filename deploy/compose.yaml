# Checked with `docker compose config`, but not yet run. See docs/deployment.md.
x-ctxmode: &ctxmode
  build: { context: .., dockerfile: deploy/Dockerfile }
  environment:
    CTXMODE_TOKEN: ${CTXMODE_TOKEN:?set the owner token}
    PGPASSWORD: ${PGPASSWORD:?set the database's password}
  configs:
    - { source: settings, target: /home/ctxmode/data/config.toml }
  depends_on:
    postgres: { condition: service_healthy }
  restart: unless-stopped
  stop_grace_period: 35s # requests under way get 30

services:
  ctxmode-a: *ctxmode
  ctxmode-b: *ctxmode
  postgres:
    image: postgres:17
    environment:
      POSTGRES_USER: ctxmode
      POSTGRES_PASSWORD: ${PGPASSWORD}
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck: { test: ["CMD", "pg_isready", "-h", "127.0.0.1", "-U", "ctxmode"], interval: 2s, retries: 30 }
    restart: unless-stopped
  nginx:
    image: nginx:stable
    volumes: ["./nginx.conf:/etc/nginx/conf.d/default.conf:ro"]
    ports: ["127.0.0.1:7420:80"]
    depends_on: # nginx looks their addresses up only when it starts
      ctxmode-a: { condition: service_started, restart: true }
      ctxmode-b: { condition: service_started, restart: true }
    restart: unless-stopped

configs:
  settings:
    content: |
      workspace = "postgresql://ctxmode@postgres/ctxmode"

volumes:
  postgres:
