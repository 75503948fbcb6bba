# A head, workers and the service on one machine. docs/operations.md says how to use it.
name: ridgeline

x-node: &node
  image: ridgeline:0.2.0
  pull_policy: never
  init: true
  restart: unless-stopped
  shm_size: 256m
  cap_drop: [ALL]
  environment: &secret
    RAY_AUTH_TOKEN: ${RAY_AUTH_TOKEN:?set it to a long secret}
  networks: [ray]
  volumes:
    - data:/data
    - ${RIDGELINE_PRINTS:-./prints}:/prints:ro

services:
  head:
    <<: *node
    build:  # Only here: services that build one tag at once can fail.
      context: ..
      dockerfile: deploy/Dockerfile
    pull_policy: build
    command: ridgeline node --host head --cpus 0
    healthcheck:
      test: [CMD, python, -c, "import socket; socket.create_connection(('head', 6379))"]
      interval: 5s
      start_period: 30s

  worker:
    <<: *node
    command: ridgeline node --join head:6379
    depends_on:
      head: {condition: service_healthy}
    deploy:
      replicas: 3

  service:
    <<: *node
    command: ridgeline serve /data/gallery --create --host 0.0.0.0 --ray-address head:6379
    depends_on: [worker]
    environment:
      <<: *secret
      RIDGELINE_TOKEN: ${RIDGELINE_TOKEN:?set it to another long secret}
      RIDGELINE_SEARCH_TOKEN: ${RIDGELINE_SEARCH_TOKEN:-}
    networks: [ray, default]
    ports:
      - 127.0.0.1:8000:8000
    healthcheck:
      test: [CMD, python, -c, "import urllib.request; urllib.request.urlopen('http://127.0.0.1:8000/readyz')"]
      interval: 10s
      start_period: 120s

networks:
  ray:
    internal: true

volumes:
  data:
