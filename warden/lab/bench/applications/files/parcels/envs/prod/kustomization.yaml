resources:
  - apps
  - data
