resources:
  - postgres.yaml
  - queue.yaml
configMapGenerator:
  - name: queue
    files:
      - redis.conf
