apiVersion: apps/v1
kind: Deployment
metadata:
  name: labeller
spec:
  template:
    spec:
      containers:
        - name: labeller
          env:
            - name: QUEUE_URL
              value: redis://queue.@NAMESPACE@-data:6379/3
            - name: BATCH_SIZE
              value: "20"
            - name: PAPER
              value: a6
