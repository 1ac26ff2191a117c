namespace: @NAMESPACE@-data
resources:
  - ../../../data
labels:
  - pairs:
      backup: nightly
