apiVersion: apps/v1
kind: Deployment
metadata:
  name: labeller
spec:
  replicas: 1
  strategy:
    type: Recreate
  selector:
    matchLabels:
      app: labeller
  template:
    metadata:
      labels:
        app: labeller
      annotations:
        parcels.example/change: CHG-300
    spec:
      terminationGracePeriodSeconds: 2
      containers:
        - name: labeller
          image: lab.test/parcels/labeller
          env:
            - name: QUEUE_URL
              value: redis://queue:6379/3
            - name: LABEL_QUEUE
              value: labels
            - name: BATCH_SIZE
              value: "5"
            - name: PAPER
              value: a4
          resources:
            requests:
              cpu: 10m
              memory: 48Mi
            limits:
              memory: 96Mi
