gateway:
  change: CHG-100

loans:
  tag: 3.8.0
  change: CHG-200
  env:
    BRANCH: riverside
    LOCALE: en-GB
    LOAN_DAYS: "21"
    POOL_SIZE: "5"
    PAGE_SIZE: "25"

database:
  host: postgres.@NAMESPACE@-data.svc.cluster.local

postgres:
  settings:
    statement_timeout: 30s
    log_min_duration_statement: 2s
