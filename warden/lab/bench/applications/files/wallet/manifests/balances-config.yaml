apiVersion: v1
kind: ConfigMap
metadata:
  name: balances
  namespace: @NAMESPACE@
data:
  application.properties: |
    redis.host=ledger.@NAMESPACE@-data.svc.cluster.local
    redis.port=6379
    client.timeout=3000
    statement.footer=Thank you
    audit.sample=10
