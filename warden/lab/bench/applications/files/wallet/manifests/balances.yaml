apiVersion: apps/v1
kind: Deployment
metadata:
  name: balances
  namespace: @NAMESPACE@
  labels:
    tier: gold
spec:
  replicas: 1
  progressDeadlineSeconds: 30
  selector:
    matchLabels:
      app: balances
  template:
    metadata:
      labels:
        app: balances
      annotations:
        wallet.example/change: CHG-100
    spec:
      terminationGracePeriodSeconds: 2
      containers:
        - name: balances
          image: lab.test/wallet/balances:7.1.0
          ports:
            - name: http
              containerPort: 8080
          env:
            - name: JAVA_TOOL_OPTIONS
              value: -Xms32m -Xmx32m -XX:+AlwaysPreTouch -XX:+UseSerialGC
            - name: RATES_URL
              value: http://rates
            - name: ROUNDING
              value: HALF_EVEN
            - name: MARKET
              value: benelux
            - name: DAILY_LIMIT
              value: "500"
            - name: STATEMENT_DAY
              value: monday
            - name: REDIS_PASSWORD
              valueFrom:
                secretKeyRef:
                  name: ledger
                  key: password
          resources:
            requests:
              cpu: 10m
              memory: 96Mi
            limits:
              memory: 192Mi
          readinessProbe:
            httpGet:
              path: /actuator/health
              port: http
            periodSeconds: 2
            timeoutSeconds: 4
          volumeMounts:
            - name: config
              mountPath: /config
      volumes:
        - name: config
          configMap:
            name: balances
---
apiVersion: v1
kind: Service
metadata:
  name: balances
  namespace: @NAMESPACE@
spec:
  selector:
    app: balances
  ports:
    - name: http
      port: 80
      targetPort: http
