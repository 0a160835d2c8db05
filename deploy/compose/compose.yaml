# Three replicas behind HAProxy, with Prometheus and Grafana. docs/deployment.md says how to make the
# three files in secrets/.
services:
  gibbs:
    build: ../..
    image: gibbs
    deploy:
      replicas: 3
      resources:
        limits: {cpus: "2", memory: 4G}
    environment:
      GIBBS_TOKEN_FILE: /run/secrets/tokens
      GIBBS_INSECURE: "true"  # TLS ends at HAProxy, and the replicas' network is internal.
    secrets: [tokens]
    networks: [private]
    read_only: true
    cap_drop: [ALL]
    stop_grace_period: 30s
    restart: unless-stopped

  haproxy:
    image: haproxy:2.6
    environment:
      GIBBS_FRONT: ":50051"
      GIBBS_CERTIFICATE: /run/secrets/certificate
      GIBBS_REPLICAS: gibbs
    secrets: [certificate]
    volumes: ["../haproxy:/usr/local/etc/haproxy:ro"]
    networks: [private, public]
    ports: ["50051:50051"]
    restart: unless-stopped

  prometheus:
    image: prom/prometheus:v2.42.0
    volumes: ["../prometheus:/etc/prometheus:ro"]
    networks: [private]
    restart: unless-stopped

  grafana:
    image: grafana/grafana:10.4.2
    environment:
      GF_SECURITY_ADMIN_PASSWORD__FILE: /run/secrets/grafana_password
    secrets: [grafana_password]
    volumes:
      - ../grafana/datasource.yml:/etc/grafana/provisioning/datasources/gibbs.yml:ro
      - ../grafana/provider.yml:/etc/grafana/provisioning/dashboards/gibbs.yml:ro
      - ../grafana/dashboard.json:/etc/grafana/dashboards/gibbs.json:ro
    networks: [private, public]
    ports: ["127.0.0.1:3000:3000"]
    restart: unless-stopped

networks:
  private: {internal: true}
  public: {}

secrets:
  tokens: {file: secrets/tokens}
  certificate: {file: secrets/certificate.pem}
  grafana_password: {file: secrets/grafana_password}
