loans:
  tag: 3.8.1
  env:
    BRANCH: test-branch

database:
  host: postgres.library-staging-data.svc.cluster.local
