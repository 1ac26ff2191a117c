namespace: parcels-staging
resources:
  - ../../apps
  - ../../data
images:
  - name: lab.test/parcels/tracking
    newTag: 5.2.1
