# PostgreSQL, two Warren nodes and a balancer, on http://localhost:8672. See docs/guides/install.md.
name: warren

x-node: &node
  build: ../..
  restart: unless-stopped
  read_only: true
  stop_grace_period: 1m
  environment:
    WARREN_DATABASE_URL: postgres://warren@postgres/warren?sslmode=disable
    PGPASSWORD: ${POSTGRES_PASSWORD:?choose a password for the database}
    WARREN_ADMIN_PASSWORD: ${WARREN_ADMIN_PASSWORD:?choose a password for the user admin}
    WARREN_TRUSTED_PROXIES: 10.86.72.2
  depends_on:
    postgres:
      condition: service_healthy

services:
  postgres:
    image: postgres:18
    restart: unless-stopped
    environment:
      POSTGRES_USER: warren
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?choose a password for the database}
    volumes:
      - data:/var/lib/postgresql
    healthcheck:
      # Over TCP, which the image keeps closed until it has created the database.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, warren]
      interval: 2s
      start_period: 1m

  # The aliases are the names in haproxy.cfg, which has room for a third node.
  warren-1:
    <<: *node
    networks: {default: {aliases: [warren-1.internal]}}
  warren-2:
    <<: *node
    networks: {default: {aliases: [warren-2.internal]}}

  balancer:
    image: haproxy:lts
    restart: unless-stopped
    networks: {default: {ipv4_address: 10.86.72.2}}
    ports:
      - 127.0.0.1:8672:8080
    volumes:
      - ./haproxy.cfg:/usr/local/etc/haproxy/haproxy.cfg:ro
    depends_on:
      warren-1: {condition: service_healthy}
      warren-2: {condition: service_healthy}

# The balancer has a fixed address, outside the range that Docker hands out, so that the nodes can trust it alone.
networks:
  default:
    ipam:
      config:
        - {subnet: 10.86.72.0/24, ip_range: 10.86.72.128/25, gateway: 10.86.72.1}

volumes:
  data:
