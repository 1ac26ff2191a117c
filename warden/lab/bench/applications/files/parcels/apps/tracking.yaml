apiVersion: apps/v1
kind: Deployment
metadata:
  name: tracking
spec:
  replicas: 1
  progressDeadlineSeconds: 30
  selector:
    matchLabels:
      app: tracking
  template:
    metadata:
      labels:
        app: tracking
      annotations:
        parcels.example/change: CHG-200
    spec:
      terminationGracePeriodSeconds: 2
      containers:
        - name: tracking
          image: lab.test/parcels/tracking
          args:
            - --bind=0.0.0.0:8000
            - --workers=2
            - --worker-class=sync
            - --timeout=8
            - --access-logfile=-
          ports:
            - name: http
              containerPort: 8000
          envFrom:
            - configMapRef:
                name: tracking
          env:
            - name: CARRIER
              value: bpost
            - name: PGPASSWORD
              valueFrom:
                secretKeyRef:
                  name: database
                  key: password
          resources:
            requests:
              cpu: 10m
              memory: 64Mi
            limits:
              memory: 192Mi
          readinessProbe:
            tcpSocket:
              port: http
            periodSeconds: 2
---
apiVersion: v1
kind: Service
metadata:
  name: tracking
spec:
  selector:
    app: tracking
  ports:
    - name: http
      port: 8000
      targetPort: http
