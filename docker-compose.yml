# export LOOKALIKE_API_KEY=$(openssl rand -hex 32) && docker compose up --build
name: lookalike

services:
  lookalike:
    build:
      context: .
      target: cpu
    image: lookalike:0.7.0
    environment:
      LOOKALIKE_API_KEY: ${LOOKALIKE_API_KEY:?choose a key, for example with openssl rand -hex 32}
      LOOKALIKE_REDIS_URL: redis://redis:6379/0
    ports: ["127.0.0.1:8000:8000", "127.0.0.1:50051:50051"]
    networks: [default, store]
    volumes: ["model-cache:/cache"]
    tmpfs: [/tmp]
    read_only: true
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    mem_limit: 3g
    stop_grace_period: 35s
    restart: unless-stopped
    depends_on:
      redis:
        condition: service_healthy

  redis:
    image: redis:8-alpine
    command: [redis-server, --appendonly, "yes", --appendfsync, always, --maxmemory, 2gb, --maxmemory-policy, noeviction]
    networks: [store]
    volumes: ["redis:/data"]
    healthcheck:
      test: [CMD-SHELL, redis-cli ping | grep -q PONG]
      interval: 5s
      start_period: 60s
    restart: unless-stopped

  prometheus:
    image: prom/prometheus:v3.5.0
    volumes:
      - ./deploy/prometheus.yml:/etc/prometheus/prometheus.yml:ro
      - ./deploy/alerts.yml:/etc/prometheus/alerts.yml:ro
      - prometheus:/prometheus
    secrets: [api_key]
    ports: ["127.0.0.1:9090:9090"]
    restart: unless-stopped

  grafana:
    image: grafana/grafana:12.1.0
    environment:
      # Viewers only: there is no account, so there is no default password either.
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_AUTH_DISABLE_LOGIN_FORM: "true"
      GF_SECURITY_DISABLE_INITIAL_ADMIN_CREATION: "true"
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/lookalike.json
    volumes:
      - ./deploy/grafana/datasource.yml:/etc/grafana/provisioning/datasources/prometheus.yml:ro
      - ./deploy/grafana/provider.yml:/etc/grafana/provisioning/dashboards/lookalike.yml:ro
      - ./deploy/grafana/lookalike.json:/etc/grafana/dashboards/lookalike.json:ro
    ports: ["127.0.0.1:3000:3000"]
    restart: unless-stopped

networks:
  store:
    internal: true

secrets:
  api_key:
    environment: LOOKALIKE_API_KEY

volumes:
  model-cache:
  prometheus:
  redis:
