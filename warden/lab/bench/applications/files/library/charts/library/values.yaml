team: lending

gateway:
  image: lab.test/library/haproxy:2.6
  checkPath: /healthz
  maxConnections: 200
  clientTimeout: 30s
  serverTimeout: 5s

loans:
  repository: lab.test/library/loans
  tag: 3.8.0
  replicas: 1
  port: 3000
  targetPort: http
  probePath: /healthz
  memory: 192Mi
  env:
    NODE_OPTIONS: --max-old-space-size=96
    INDEX_SHARDS: "30"
    POOL_SIZE: "4"
    PAGE_SIZE: "20"
    SORT_BY: title
    LOAN_DAYS: "14"
    LOCALE: en-US
    BRANCH: main
    SUPPORT_EMAIL: desk@library.example

database:
  host: localhost
  name: library
  user: library

postgres:
  image: lab.test/library/postgres:15
  settings:
    max_connections: 30
    work_mem: 4MB
