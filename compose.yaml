# Two replicas that share one PostgreSQL database, behind nginx. Put settings in .env: see docs/deployment.md.
services:
  proxy:
    image: nginxinc/nginx-unprivileged:1.28-alpine
    ports: ["127.0.0.1:8000:8080"]
    volumes: ["./deploy/compose.nginx.conf:/etc/nginx/conf.d/default.conf:ro"]
    networks: [front]
    depends_on:
      daglens: { condition: service_healthy }
    restart: unless-stopped

  daglens:
    build: .
    deploy: { replicas: 2 }
    env_file:
      - { path: .env, required: false }
    environment:
      DAGLENS_DATABASE_URL: postgresql://daglens@database/daglens
      DAGLENS_PROXIES: ${DAGLENS_PROXIES:-1}
      PGPASSWORD: &password ${POSTGRES_PASSWORD:?put a random POSTGRES_PASSWORD in .env, as docs/deployment.md shows}
    networks: [front, back]
    depends_on:
      database: { condition: service_healthy }
    init: true
    read_only: true
    tmpfs: [/tmp]
    cap_drop: [ALL]
    stop_grace_period: 30s
    restart: unless-stopped

  database:
    image: postgres:17-alpine
    environment:
      POSTGRES_USER: daglens
      POSTGRES_PASSWORD: *password
    volumes: ["database:/var/lib/postgresql/data"]
    networks: [back]
    healthcheck:
      # Use TCP: the Unix socket already accepts connections while the image is initializing the database.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=daglens]
      interval: 2s
      retries: 30
    restart: unless-stopped

networks:
  front:
  back: { internal: true }

volumes:
  database:
