resources:
  - front.yaml
  - tracking.yaml
  - labeller.yaml
configMapGenerator:
  - name: front
    files:
      - nginx/nginx.conf
      - nginx/proxy.conf
  - name: tracking
    literals:
      - DATABASE_URL=postgresql://parcels@postgres:5432/parcels
      - QUEUE_URL=redis://queue:6379/3
      - LABEL_QUEUE=labels
      - DEPOT=test
      - RETENTION_DAYS=7
