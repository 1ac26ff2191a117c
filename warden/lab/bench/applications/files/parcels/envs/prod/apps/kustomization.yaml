namespace: @NAMESPACE@
resources:
  - ../../../apps
labels:
  - pairs:
      cost-centre: logistics
images:
  - name: lab.test/parcels/tracking
    newTag: 5.2.0
  - name: lab.test/parcels/labeller
    newTag: 2.4.0
configMapGenerator:
  - name: tracking
    behavior: merge
    envs:
      - tracking.env
patches:
  - path: labeller.yaml
