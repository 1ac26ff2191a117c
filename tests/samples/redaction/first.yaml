# Model-written and model-labelled. Every value is made up.
secrets:
- program: pgbouncer
  where: file
  name: userlist.txt
  text: |
    "orders_rw" "Tundra-Kettle-48"
    "pgbouncer_stats" "md5b71e04c9a35df2806c1e97d4a0f3528b"
  hide:
  - Tundra-Kettle-48
  - md5b71e04c9a35df2806c1e97d4a0f3528b
  keep:
  - orders_rw
  - pgbouncer_stats
- program: redis
  where: file
  name: redis.conf
  text: |
    port 6379
    requirepass vK8rTq2mZx7LpW4nYd9s
    maxmemory-policy allkeys-lru
  hide:
  - vK8rTq2mZx7LpW4nYd9s
  keep:
  - '6379'
  - allkeys-lru
- program: redis
  where: file
  name: users.acl
  text: |
    user default off
    user worker on >otter!Lamp73 ~jobs:* +@list +@connection
  hide:
  - otter!Lamp73
  keep:
  - worker
  - ~jobs:*
- program: nginx
  where: file
  name: default.conf
  text: |
    location /reports/ {
        proxy_pass http://reports.internal:8080;
        proxy_set_header Authorization "Basic cmVwb3J0czpwbHVtLXRyYWN0b3ItOTE=";
    }
  hide:
  - cmVwb3J0czpwbHVtLXRyYWN0b3ItOTE=
  keep:
  - http://reports.internal:8080
- program: haproxy
  where: file
  name: haproxy.cfg
  text: |
    listen stats
        bind *:8404
        stats uri /stats
        stats auth admin:letmein2024
  hide:
  - letmein2024
  keep:
  - '*:8404'
- program: maven
  where: file
  name: settings.xml
  text: |
    <server>
      <id>nexus-releases</id>
      <username>deployer</username>
      <password>Qz7#hollow.Pine</password>
    </server>
  hide:
  - Qz7#hollow.Pine
  keep:
  - nexus-releases
- program: tomcat
  where: file
  name: tomcat-users.xml
  text: |
    <tomcat-users>
      <user username="manager" password="tomc4tR0cks" roles="manager-gui,manager-script"/>
    </tomcat-users>
  hide:
  - tomc4tR0cks
  keep:
  - manager-gui,manager-script
- program: hadoop
  where: file
  name: core-site.xml
  text: |
    <property>
      <name>fs.s3a.secret.key</name>
      <value>u3Jd8Kq/Zr1VbN6xTe+4LmYw0HsCg9PaF2oRi7Ek</value>
    </property>
  hide:
  - u3Jd8Kq/Zr1VbN6xTe+4LmYw0HsCg9PaF2oRi7Ek
  keep:
  - fs.s3a.secret.key
- program: grafana
  where: file
  name: grafana.ini
  text: |
    [security]
    admin_user = admin
    secret_key = Hn4YcwQ8bRt0OoZ1xPsM
    cookie_samesite = strict
  hide:
  - Hn4YcwQ8bRt0OoZ1xPsM
  keep:
  - strict
- program: mysql
  where: file
  name: .my.cnf
  text: |
    [client]
    host=mysql-primary.db.svc
    user=backup
    password='gr33n tea & toast'
  hide:
  - gr33n tea & toast
  keep:
  - mysql-primary.db.svc
- program: telegraf
  where: file
  name: telegraf.conf
  text: |
    [[outputs.influxdb_v2]]
      urls = ["http://influxdb.monitoring:8086"]
      token = "Xb2_kR9wLq-T5mVz8NcYh3JfA0sDgU7ePo1iKt6WnM4xBy_Ql2HrZ9vCd5SjE8aGu3FpO0wIm7TkLn1YcR6bVg=="
      bucket = "node-metrics"
  hide:
  - Xb2_kR9wLq-T5mVz8NcYh3JfA0sDgU7ePo1iKt6WnM4xBy_Ql2HrZ9vCd5SjE8aGu3FpO0wIm7TkLn1YcR6bVg==
  keep:
  - http://influxdb.monitoring:8086
  - node-metrics
- program: consul
  where: file
  name: server.hcl
  text: |
    datacenter = "eu-west"
    encrypt = "q8Zr2VtK0mXe7LwYb4NcJd1HsUa9GfPo3TiRk6ByE5M="
    retry_join = ["consul-server-0.consul"]
  hide:
  - q8Zr2VtK0mXe7LwYb4NcJd1HsUa9GfPo3TiRk6ByE5M=
  keep:
  - eu-west
  - consul-server-0.consul
- program: kafka
  where: file
  name: client.properties
  text: |
    security.protocol=SASL_SSL
    sasl.jaas.config=org.apache.kafka.common.security.scram.ScramLoginModule required \
      username="billing-consumer" \
      password="8fK$wq1!Zr0e";
  hide:
  - 8fK$wq1!Zr0e
  keep:
  - SASL_SSL
  - billing-consumer
- program: spring-boot
  where: file
  name: application.properties
  text: |
    server.ssl.key-store=/etc/tls/keystore.p12
    server.ssl.key-store-password=walnutgarden
    server.ssl.key-store-type=PKCS12
  hide:
  - walnutgarden
  keep:
  - /etc/tls/keystore.p12
  - PKCS12
- program: docker
  where: file
  name: config.json
  text: |
    {"auths":{"registry.example.com":{"auth":"Y2ktcHVsbDpyN1RtMnhRdjlMa1o0d0Ju"}}}
  hide:
  - Y2ktcHVsbDpyN1RtMnhRdjlMa1o0d0Ju
  keep:
  - registry.example.com
- program: alertmanager
  where: file
  name: alertmanager.yml
  text: |
    receivers:
      - name: platform-slack
        slack_configs:
          - api_url: https://hooks.slack.com/services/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
            channel: '#alerts-platform'
  hide:
  - h7GtR2vNq9XcLm4ZbW8sKd1Y
  keep:
  - platform-slack
  - '#alerts-platform'
- program: postgresql
  where: file
  name: .pgpass
  text: |
    pg-main.db.svc:5432:ledger:reporter:Maple_Syrup.77
  hide:
  - Maple_Syrup.77
  keep:
  - pg-main.db.svc
  - ledger
- program: curl
  where: file
  name: .netrc
  text: |
    machine artifacts.example.org login ci-bot password p9Wd3Hs6Kx1Fz
  hide:
  - p9Wd3Hs6Kx1Fz
  keep:
  - artifacts.example.org
- program: npm
  where: file
  name: .npmrc
  text: |
    @acme:registry=https://npm.example.com/
    //npm.example.com/:_authToken=7c1e52b9-04ad-4f63-b8e2-9d35a6f07c41
  hide:
  - 7c1e52b9-04ad-4f63-b8e2-9d35a6f07c41
  keep:
  - https://npm.example.com/
- program: fluent-bit
  where: file
  name: fluent-bit.conf
  text: |
    [OUTPUT]
        Name        es
        Host        elasticsearch.logging.svc
        HTTP_User   fluent
        HTTP_Passwd L0gsh1pper#9
  hide:
  - L0gsh1pper#9
  keep:
  - elasticsearch.logging.svc
- program: keepalived
  where: file
  name: keepalived.conf
  text: |
    vrrp_instance VI_1 {
        virtual_router_id 51
        authentication {
            auth_type PASS
            auth_pass k33pVIP
        }
    }
  hide:
  - k33pVIP
  keep:
  - '51'
- program: wordpress
  where: file
  name: wp-config.php
  text: |
    define( 'DB_USER', 'wp' );
    define( 'DB_PASSWORD', 'bl0g;Heron(52)' );
    define( 'DB_HOST', 'mariadb:3306' );
  hide:
  - bl0g;Heron(52)
  keep:
  - mariadb:3306
- program: wireguard
  where: file
  name: wg0.conf
  text: |
    [Interface]
    Address = 10.13.0.1/24
    PrivateKey = oJ3vT8xQm1Zc5RkWd7YbN0hLs9GfUe2AiP6tKw4XyFk=
    ListenPort = 51820
  hide:
  - oJ3vT8xQm1Zc5RkWd7YbN0hLs9GfUe2AiP6tKw4XyFk=
  keep:
  - 10.13.0.1/24
  - '51820'
- program: net-snmp
  where: file
  name: snmpd.conf
  text: |
    agentAddress udp:161
    rocommunity n0cReadOnly 10.20.0.0/16
  hide:
  - n0cReadOnly
  keep:
  - udp:161
  - 10.20.0.0/16
- program: kibana
  where: file
  name: kibana.yml
  text: |
    server.name: kibana-prod
    xpack.encryptedSavedObjects.encryptionKey: "5e0b7d92c4a1f8366be29d04a7c35f1e"
  hide:
  - 5e0b7d92c4a1f8366be29d04a7c35f1e
  keep:
  - kibana-prod
- program: django
  where: env
  name: DATABASE_URL
  text: postgres://shop:s%40ndC4stle%21@pg-rw.shop.svc:5432/shop?sslmode=require
  hide:
  - s%40ndC4stle%21
  keep:
  - pg-rw.shop.svc
- program: aspnetcore
  where: env
  name: ConnectionStrings__Default
  text: Server=tcp:sql.example.net,1433;Database=Orders;User Id=orders_app;Password=Winter2025!;Encrypt=True
  hide:
  - Winter2025!
  keep:
  - tcp:sql.example.net,1433
  - Orders
- program: rabbitmq
  where: env
  name: RABBITMQ_ERLANG_COOKIE
  text: QWJXKZPLMTRVNBHGYDSC
  hide:
  - QWJXKZPLMTRVNBHGYDSC
- program: sentry-sdk
  where: env
  name: SENTRY_DSN
  text: https://3fa9c07e51b24d68a0e7c2d91b5f8e46@sentry.example.com/42
  hide:
  - 3fa9c07e51b24d68a0e7c2d91b5f8e46
  keep:
  - sentry.example.com
- program: opentelemetry-sdk
  where: env
  name: OTEL_EXPORTER_OTLP_HEADERS
  text: x-honeycomb-team=Zk4Rm8Tq1VbX7nLc2WdY9p,x-honeycomb-dataset=checkout
  hide:
  - Zk4Rm8Tq1VbX7nLc2WdY9p
  keep:
  - checkout
- program: java
  where: env
  name: JAVA_TOOL_OPTIONS
  text: -Xmx768m -Djavax.net.ssl.keyStorePassword=jks-Falcon-31 -Djavax.net.ssl.keyStore=/certs/client.jks
  hide:
  - jks-Falcon-31
  keep:
  - -Xmx768m
  - /certs/client.jks
- program: rails
  where: env
  name: RAILS_MASTER_KEY
  text: c92d6a0f7b3e415d88a1e5f20c7b9d34
  hide:
  - c92d6a0f7b3e415d88a1e5f20c7b9d34
- program: mysqldump
  where: args
  text:
  - mysqldump
  - -h
  - mysql.db.svc
  - -uroot
  - -pDump5ter!fire
  - --single-transaction
  - crm
  hide:
  - Dump5ter!fire
  keep:
  - mysql.db.svc
  - --single-transaction
- program: oauth2-proxy
  where: args
  text:
  - --provider=oidc
  - --cookie-secret=N2vX_8qLr4TzKm0bYc7Wd-1HsJf9GaUe5PoRi3EkB6w=
  - --upstream=http://127.0.0.1:8080
  hide:
  - N2vX_8qLr4TzKm0bYc7Wd-1HsJf9GaUe5PoRi3EkB6w=
  keep:
  - --provider=oidc
  - http://127.0.0.1:8080
- program: curl
  where: args
  text:
  - /bin/sh
  - -c
  - curl -fsS -u elastic:rhubarb99 -XPUT http://es-http:9200/_snapshot/nightly/snap
  hide:
  - rhubarb99
  keep:
  - http://es-http:9200/_snapshot/nightly/snap
- program: redis-cli
  where: args
  text:
  - redis-cli
  - -h
  - redis-master
  - -a
  - fuzzybadger
  - ping
  hide:
  - fuzzybadger
  keep:
  - redis-master
  - ping
- program: keytool
  where: args
  text:
  - keytool
  - -importcert
  - -noprompt
  - -file
  - /ca/root.pem
  - -keystore
  - /work/trust.jks
  - -storepass
  - Tr5st.me.n0t
  hide:
  - Tr5st.me.n0t
  keep:
  - /ca/root.pem
- program: postgresql
  where: log
  text: |-
    2025-03-11 08:14:22.107 UTC [4182] ERROR:  role "analytics" already exists
    2025-03-11 08:14:22.107 UTC [4182] STATEMENT:  CREATE ROLE analytics WITH LOGIN PASSWORD 'quiet-Harbor-06';
  hide:
  - quiet-Harbor-06
  keep:
  - role "analytics" already exists
- program: git
  where: log
  text: 'fatal: unable to access ''https://oauth2:glpat-x7Rk2Qm9VzT4bLw8NcYd@gitlab.example.com/platform/charts.git/'': The requested URL returned error: 403'
  hide:
  - glpat-x7Rk2Qm9VzT4bLw8NcYd
  keep:
  - gitlab.example.com/platform/charts.git
  - 'The requested URL returned error: 403'
- program: nginx
  where: log
  text: 10.42.3.17 - - [11/Mar/2025:09:02:41 +0000] "GET /v1/forecast?city=oslo&appid=9b4e1c7a60d3f825e7a1b0c64d92f3e8 HTTP/1.1" 429 112 "-" "python-requests/2.31.0"
  hide:
  - 9b4e1c7a60d3f825e7a1b0c64d92f3e8
  keep:
  - /v1/forecast
  - '429'
- program: envoy
  where: log
  text: |-
    [2025-03-11 09:15:03.442][27][debug][http] request headers complete (end_stream=true):
    ':path', '/api/v2/invoices'
    'authorization', 'Bearer eyJhbGciOiJIUzI1NiIsInR5cCI6IkpXVCJ9.eyJzdWIiOiJzdmMtaW52b2ljZSIsImV4cCI6MTc0MTY4ODAwMH0.k3Vq8ZrT1mXb7LwYc4NdJ0HsUa9GfPo2TiRk6ByE5Mw'
  hide:
  - eyJhbGciOiJIUzI1NiIsInR5cCI6IkpXVCJ9.eyJzdWIiOiJzdmMtaW52b2ljZSIsImV4cCI6MTc0MTY4ODAwMH0.k3Vq8ZrT1mXb7LwYc4NdJ0HsUa9GfPo2TiRk6ByE5Mw
  keep:
  - /api/v2/invoices
- program: go-sql-driver/mysql
  where: log
  text: '2025/03/11 10:01:55 failed to open db dsn=inventory:Cr8te&Barr3l@tcp(mysql.inv.svc:3306)/inventory?parseTime=true: connect: connection refused'
  hide:
  - Cr8te&Barr3l
  keep:
  - mysql.inv.svc:3306
  - 'connect: connection refused'
- program: jenkins
  where: log
  text: |-
    Jenkins initial setup is required. An admin user has been created and a password generated.
    Please use the following password to proceed to installation:

    4d8f1a6c93e24b07a5c1e9d7206fb38a

    This may also be found at: /var/jenkins_home/secrets/initialAdminPassword
  hide:
  - 4d8f1a6c93e24b07a5c1e9d7206fb38a
  keep:
  - /var/jenkins_home/secrets/initialAdminPassword
- program: celery
  where: log
  text: '[2025-03-11 10:22:09,513: ERROR/MainProcess] Task crm.sync raised unexpected: TimeoutError() kwargs={''host'': ''sftp.example.net'', ''user'': ''feeds'', ''passwd'': ''marmalade7''}'
  hide:
  - marmalade7
  keep:
  - crm.sync
  - sftp.example.net
- program: bash
  where: log
  text: + sshpass -p B4ckup-n1ght scp /dump/etcd.db 'backup@nas01:/vol/etcd/'
  hide:
  - B4ckup-n1ght
  keep:
  - /dump/etcd.db
- program: postfix
  where: log
  text: 'Mar 11 10:40:12 mail-0 postfix/smtp[812]: 4F2A81C0D3: to=<marta.quillfeather@example.org>, relay=mx.example.org[192.0.2.25]:25, delay=1.2, dsn=5.1.1, status=bounced'
  hide:
  - marta.quillfeather@example.org
  keep:
  - 4F2A81C0D3
  - status=bounced
- program: keycloak
  where: log
  text: 2025-03-11 10:41:30,221 WARN  [org.keycloak.events] type="LOGIN_ERROR", realmId="shop", clientId="storefront", error="invalid_user_credentials", username="t.okonvale+shop@example.com"
  hide:
  - t.okonvale+shop@example.com
  keep:
  - storefront
  - invalid_user_credentials
- program: apache-httpd
  where: log
  text: 10.42.0.9 - - [11/Mar/2025:10:44:02 +0000] "GET /newsletter/unsubscribe?email=ines.brandlow%40example.net HTTP/1.1" 200 512
  hide:
  - ines.brandlow%40example.net
  keep:
  - /newsletter/unsubscribe
- program: postgresql
  where: log
  text: |-
    ERROR:  duplicate key value violates unique constraint "users_email_key"
    DETAIL:  Key (email)=(jorun_hask88@example.com) already exists.
  hide:
  - jorun_hask88@example.com
  keep:
  - users_email_key
- program: rails
  where: log
  text: 'I, [2025-03-11T11:00:14.120 #1]  INFO -- :   Parameters: {"order_id"=>"88213", "card"=>{"number"=>"4242424242424242", "brand"=>"visa"}}'
  hide:
  - '4242424242424242'
  keep:
  - '88213'
- program: spring-boot
  where: log
  text: '2025-03-11T11:03:27.904Z  WARN 1 --- [nio-8080-exec-4] c.e.pay.ChargeService : Charge declined for card 5555 5555 5555 4444, reason=insufficient_funds'
  hide:
  - 5555 5555 5555 4444
  keep:
  - insufficient_funds
- program: pino
  where: log
  text: '{"level":50,"time":1741691200123,"pan":"378282246310005","msg":"acquirer timeout"}'
  hide:
  - '378282246310005'
  keep:
  - '1741691200123'
  - acquirer timeout
- program: logrus
  where: log
  text: time="2025-03-11T11:10:00Z" level=error msg="SEPA payout rejected" iban=DE89370400440532013000 code=AC04
  hide:
  - DE89370400440532013000
  keep:
  - SEPA payout rejected
  - AC04
- program: sidekiq
  where: log
  text: '2025-03-11T11:12:45.310Z pid=7 tid=1x3k class=RefundJob WARN: could not refund to GB82 WEST 1234 5698 7654 32: account closed'
  hide:
  - GB82 WEST 1234 5698 7654 32
  keep:
  - RefundJob
  - account closed
- program: zap
  where: log
  text: '{"level":"warn","msg":"ACH return","return_code":"R03","bank_account_number":"000123456789"}'
  hide:
  - 000123456789
  keep:
  - ACH return
  - R03
- program: twilio-python
  where: log
  text: 'twilio.base.exceptions.TwilioRestException: HTTP 400 error: Unable to create record: The ''To'' number +12025550143 is not a valid mobile number'
  hide:
  - '+12025550143'
  keep:
  - HTTP 400
- program: laravel
  where: log
  text: '[2025-03-11 11:20:31] production.INFO: Callback requested {"ticket":40912,"phone":"(415) 555-0172"}'
  hide:
  - (415) 555-0172
  keep:
  - Callback requested
  - '40912'
- program: tomcat
  where: log
  text: 10.42.1.4 - - [11/Mar/2025:11:25:09 +0000] "GET /portal/account;jsessionid=8C1F5A7E02D94B36A7E1C0F93D5B2846 HTTP/1.1" 302 -
  hide:
  - 8C1F5A7E02D94B36A7E1C0F93D5B2846
  keep:
  - /portal/account
- program: gunicorn
  where: log
  text: '[2025-03-11 11:27:50 +0000] [12] [DEBUG] GET /cart/ Cookie: theme=dark; sessionid=w7k2m9xq4zt1bv8nc5rd0hy3lf6sjp2a'
  hide:
  - w7k2m9xq4zt1bv8nc5rd0hy3lf6sjp2a
  keep:
  - /cart/
- program: serilog
  where: log
  text: '[11:31:08 WRN] Identity check failed for applicant 77120, SSN 987-65-4325'
  hide:
  - 987-65-4325
  keep:
  - Identity check failed
  - '77120'
harmless:
- program: keycloak
  where: env
  name: KC_SPI_LOGIN_PROTOCOL_OPENID_CONNECT_ACCESS_TOKEN_LIFESPAN
  text: '900'
  keep:
  - '900'
- program: postgresql
  where: env
  name: POSTGRES_PASSWORD_FILE
  text: /run/secrets/pg/password
  keep:
  - /run/secrets/pg/password
- program: aws-sdk
  where: env
  name: AWS_WEB_IDENTITY_TOKEN_FILE
  text: /var/run/secrets/eks.amazonaws.com/serviceaccount/token
  keep:
  - /var/run/secrets/eks.amazonaws.com/serviceaccount/token
- program: bitnami-redis
  where: env
  name: ALLOW_EMPTY_PASSWORD
  text: 'no'
  keep:
  - 'no'
- program: grafana
  where: env
  name: GF_AUTH_GENERIC_OAUTH_TOKEN_URL
  text: https://sso.example.com/realms/ops/protocol/openid-connect/token
  keep:
  - https://sso.example.com/realms/ops/protocol/openid-connect/token
- program: postgresql
  where: env
  name: POSTGRES_HOST_AUTH_METHOD
  text: scram-sha-256
  keep:
  - scram-sha-256
- program: django
  where: env
  name: DATABASE_URL
  text: postgres://shop@pg-ro.shop.svc:5432/shop?sslmode=verify-full
  keep:
  - postgres://shop@pg-ro.shop.svc:5432/shop?sslmode=verify-full
- program: github-actions
  where: env
  name: GITHUB_SHA
  text: e41b7c09a5d3f8261c7e90b4a2d65f13c8e07a9b
  keep:
  - e41b7c09a5d3f8261c7e90b4a2d65f13c8e07a9b
- program: vllm
  where: env
  name: MAX_NUM_BATCHED_TOKENS
  text: '8192'
  keep:
  - '8192'
- program: prometheus-operator
  where: env
  name: TLS_SECRET_NAME
  text: prometheus-admission-tls
  keep:
  - prometheus-admission-tls
- program: kafka
  where: env
  name: KAFKA_CLUSTER_ID
  text: r7Qm2XkVT9aLw4bZc1NdYg
  keep:
  - r7Qm2XkVT9aLw4bZc1NdYg
- program: flask
  where: env
  name: SESSION_COOKIE_NAME
  text: shop_session
  keep:
  - shop_session
- program: git-sync
  where: args
  text:
  - --repo=git@github.com:example-org/dags.git
  - --ssh-key-file=/etc/git-secret/ssh
  - --period=30s
  keep:
  - git@github.com:example-org/dags.git
  - /etc/git-secret/ssh
  - 30s
- program: kube-apiserver
  where: args
  text:
  - --service-account-signing-key-file=/etc/kubernetes/pki/sa.key
  - --enable-bootstrap-token-auth=true
  - --authorization-mode=Node,RBAC
  keep:
  - /etc/kubernetes/pki/sa.key
  - --enable-bootstrap-token-auth=true
  - Node,RBAC
- program: psql
  where: args
  text:
  - psql
  - -h
  - pg-main
  - -p
  - '5432'
  - --no-password
  - ledger
  keep:
  - pg-main
  - '5432'
  - ledger
- program: ingress-nginx
  where: args
  text:
  - /nginx-ingress-controller
  - --default-ssl-certificate=ingress/wildcard-tls
  - --validating-webhook-key=/usr/local/certificates/key
  keep:
  - ingress/wildcard-tls
  - /usr/local/certificates/key
- program: busybox
  where: args
  text:
  - sh
  - -c
  - mkdir -p /data/cache && chown -R 1001:1001 /data
  keep:
  - mkdir -p /data/cache
  - chown -R 1001:1001 /data
- program: redis
  where: args
  text:
  - redis-server
  - --requirepass
  - $(REDIS_PASSWORD)
  - --appendonly
  - 'yes'
  keep:
  - $(REDIS_PASSWORD)
  - 'yes'
- program: cert-manager
  where: args
  text:
  - --v=2
  - --dynamic-serving-ca-secret-name=cert-manager-webhook-ca
  - --secure-port=10250
  keep:
  - cert-manager-webhook-ca
  - '10250'
- program: pgbouncer
  where: file
  name: pgbouncer.ini
  text: |
    auth_type = scram-sha-256
    auth_file = /etc/pgbouncer/userlist.txt
    auth_query = SELECT usename, passwd FROM pg_shadow WHERE usename=$1
  keep:
  - scram-sha-256
  - /etc/pgbouncer/userlist.txt
  - SELECT usename, passwd FROM pg_shadow WHERE usename=$1
- program: openssh
  where: file
  name: sshd_config
  text: |
    PasswordAuthentication no
    PermitRootLogin prohibit-password
    AuthorizedKeysFile .ssh/authorized_keys
  keep:
  - 'no'
  - prohibit-password
  - .ssh/authorized_keys
- program: nginx
  where: file
  name: site.conf
  text: |
    server_tokens off;
    auth_basic "Staging area";
    auth_basic_user_file /etc/nginx/htpasswd;
    proxy_pass http://api.shop.svc:8080;
    proxy_set_header Authorization $http_authorization;
  keep:
  - 'off'
  - Staging area
  - /etc/nginx/htpasswd
  - http://api.shop.svc:8080
  - $http_authorization
- program: prometheus
  where: file
  name: prometheus.yml
  text: |
    - job_name: kubelet
      authorization:
        type: Bearer
        credentials_file: /var/run/secrets/kubernetes.io/serviceaccount/token
  keep:
  - Bearer
  - /var/run/secrets/kubernetes.io/serviceaccount/token
- program: helm
  where: file
  name: values.yaml
  text: |
    auth:
      existingSecret: orders-db-auth
      secretKeys:
        adminPasswordKey: postgres-password
  keep:
  - orders-db-auth
  - postgres-password
- program: kafka
  where: file
  name: consumer.properties
  text: |
    key.deserializer=org.apache.kafka.common.serialization.StringDeserializer
    session.timeout.ms=45000
    sasl.mechanism=SCRAM-SHA-512
  keep:
  - org.apache.kafka.common.serialization.StringDeserializer
  - '45000'
  - SCRAM-SHA-512
- program: cassandra
  where: file
  name: cassandra.yaml
  text: |
    num_tokens: 16
    authenticator: PasswordAuthenticator
    credentials_validity: 2000ms
  keep:
  - '16'
  - PasswordAuthenticator
  - 2000ms
- program: spring-boot
  where: file
  name: application.properties
  text: |
    spring.datasource.url=jdbc:postgresql://pg-main:5432/orders
    spring.datasource.password=${DB_PASSWORD}
  keep:
  - jdbc:postgresql://pg-main:5432/orders
  - ${DB_PASSWORD}
- program: vault
  where: file
  name: agent.hcl
  text: |
    auto_auth {
      method "kubernetes" {
        mount_path = "auth/kubernetes"
        config = { role = "payments", token_path = "/var/run/secrets/tokens/vault" }
      }
    }
  keep:
  - kubernetes
  - auth/kubernetes
  - payments
  - /var/run/secrets/tokens/vault
- program: tomcat
  where: file
  name: web.xml
  text: |
    <session-config>
      <session-timeout>30</session-timeout>
    </session-config>
    <login-config><auth-method>BASIC</auth-method></login-config>
  keep:
  - '30'
  - BASIC
- program: glibc
  where: file
  name: nsswitch.conf
  text: |
    passwd: files sss
    shadow: files
    hosts: files dns
  keep:
  - files sss
  - files
  - files dns
- program: kustomize
  where: file
  name: kustomization.yaml
  text: |
    images:
      - name: registry.example.com/shop/api
        digest: sha256:7d1e9c40b6a2f385d07c4e1b98a6f2d35c0e7b19a4d8f6023e5c71b9d4a08f6e
  keep:
  - registry.example.com/shop/api
  - sha256:7d1e9c40b6a2f385d07c4e1b98a6f2d35c0e7b19a4d8f6023e5c71b9d4a08f6e
- program: postgresql
  where: file
  name: pg_hba.conf
  text: |
    hostssl all all 10.42.0.0/16 scram-sha-256
    host legacy app 10.9.0.4/32 password
    local all postgres peer
  keep:
  - 10.42.0.0/16
  - scram-sha-256
  - local all postgres peer
- program: containerd
  where: file
  name: config.toml
  text: |
    [plugins."io.containerd.grpc.v1.cri"]
      sandbox_image = "registry.k8s.io/pause:3.9"
    [plugins."io.containerd.grpc.v1.cri".x509_key_pair_streaming]
      tls_key_file = "/etc/containerd/stream.key"
  keep:
  - registry.k8s.io/pause:3.9
  - /etc/containerd/stream.key
- program: kubernetes
  where: file
  name: affinity.yaml
  text: |
    topologyKey: topology.kubernetes.io/zone
    tolerations:
      - key: nvidia.com/gpu
        operator: Exists
  keep:
  - topology.kubernetes.io/zone
  - nvidia.com/gpu
- program: npm
  where: file
  name: package-lock.json
  text: |
    "node_modules/js-tokens": {
      "version": "4.0.0",
      "integrity": "sha1-k3Vq8ZrT1mXb7LwYc4NdJ0HsUa8="
    }
  keep:
  - 4.0.0
  - sha1-k3Vq8ZrT1mXb7LwYc4NdJ0HsUa8=
- program: postgresql
  where: log
  text: '2025-03-11 08:20:01.551 UTC [5120] FATAL:  password authentication failed for user "orders_rw"'
  keep:
  - password authentication failed for user "orders_rw"
- program: mysql
  where: log
  text: 'ERROR 1045 (28000): Access denied for user ''crm''@''10.42.2.18'' (using password: YES)'
  keep:
  - 'Access denied for user ''crm''@''10.42.2.18'' (using password: YES)'
- program: kubelet
  where: log
  text: 'Warning  FailedMount  12s (x6 over 43s)  kubelet  MountVolume.SetUp failed for volume "creds" : secret "stripe-api-key" not found'
  keep:
  - secret "stripe-api-key" not found
- program: kube-apiserver
  where: log
  text: E0311 08:31:17.482913       1 authentication.go:73] "Unable to authenticate the request" err="[invalid bearer token, service account token has expired]"
  keep:
  - '[invalid bearer token, service account token has expired]'
- program: redis
  where: log
  text: (error) WRONGPASS invalid username-password pair or user is disabled.
  keep:
  - WRONGPASS invalid username-password pair or user is disabled.
- program: git
  where: log
  text: 'fatal: could not read Password for ''https://gitlab.example.com'': terminal prompts disabled'
  keep:
  - 'could not read Password for ''https://gitlab.example.com'': terminal prompts disabled'
- program: opentelemetry
  where: log
  text: level=info msg="request done" traceparent=00-8e2c51f7a94b03d6c1e70f5a2b9d4c38-5a1f09c7e3b2d648-01 duration=184ms
  keep:
  - 00-8e2c51f7a94b03d6c1e70f5a2b9d4c38-5a1f09c7e3b2d648-01
  - 184ms
- program: containerd
  where: log
  text: time="2025-03-11T08:40:12.004Z" level=info msg="StartContainer for \"b3f08a1c6e5d4927f0a8c31d7e6b2954a0c1f8e37d62b9405c7a1e3f9d08b6c2\" returns successfully"
  keep:
  - b3f08a1c6e5d4927f0a8c31d7e6b2954a0c1f8e37d62b9405c7a1e3f9d08b6c2
- program: spring-boot
  where: log
  text: '2025-03-11T08:44:51.330Z  INFO 1 --- [exec-2] c.e.shop.OrderService : Order 114-3920571-6648203 shipped, total 1249.00 EUR'
  keep:
  - 114-3920571-6648203
  - '1249.00'
- program: pino
  where: log
  text: '{"level":30,"time":1741682700456,"reqId":"6f1d2c84-9b07-4e35-a2c8-51d7e0b3f946","responseTime":12.48,"msg":"request completed"}'
  keep:
  - '1741682700456'
  - 6f1d2c84-9b07-4e35-a2c8-51d7e0b3f946
  - '12.48'
- program: kafka
  where: log
  text: '[2025-03-11 08:50:09,118] INFO [Consumer clientId=billing-1] Setting offset for partition payments-7 to the committed offset 4155550192'
  keep:
  - payments-7
  - '4155550192'
- program: etcd
  where: log
  text: '{"level":"info","msg":"published local member to cluster through raft","local-member-id":"a4c1e97f03b5d268","cluster-id":"5e82d0b7c49f1a36"}'
  keep:
  - a4c1e97f03b5d268
  - 5e82d0b7c49f1a36
- program: openssh
  where: log
  text: 'Accepted publickey for deploy from 10.0.4.12 port 50122 ssh2: ED25519 SHA256:Vq8Zr3kT1mXb7LwYc4NdJ0HsUa9GfPo2TiRk6ByE5Mw'
  keep:
  - 10.0.4.12
  - '50122'
  - SHA256:Vq8Zr3kT1mXb7LwYc4NdJ0HsUa9GfPo2TiRk6ByE5Mw
- program: systemd
  where: log
  text: 'Mar 11 09:00:02 node-3 systemd[1]: Started wg-quick@wg0.service - WireGuard via wg-quick(8) for wg0.'
  keep:
  - wg-quick@wg0.service
- program: rabbitmq
  where: log
  text: 2025-03-11 09:03:44.120 [info] <0.612.0> node 'rabbit@rabbitmq-1.rabbitmq-headless.mq.svc.cluster.local' up
  keep:
  - rabbit@rabbitmq-1.rabbitmq-headless.mq.svc.cluster.local
- program: go
  where: log
  text: "panic: runtime error: invalid memory address or nil pointer dereference\n\t/go/pkg/mod/golang.org/x/oauth2@v0.18.0/token.go:162 +0x1a4"
  keep:
  - golang.org/x/oauth2@v0.18.0/token.go:162
- program: aws-cli
  where: log
  text: 'An error occurred (AccessDeniedException) when calling the GetSecretValue operation: not authorized to perform: secretsmanager:GetSecretValue on resource: prod/orders/db-Ab3xYz'
  keep:
  - AccessDeniedException
  - secretsmanager:GetSecretValue
  - prod/orders/db-Ab3xYz
- program: litellm
  where: log
  text: INFO usage model=mistral-7b prompt_tokens=1842 completion_tokens=311 total_tokens=2153
  keep:
  - prompt_tokens=1842
  - completion_tokens=311
  - total_tokens=2153
- program: zookeeper
  where: log
  text: 2025-03-11 09:12:40,771 [myid:1] - INFO  [SessionTracker] - Expiring session, timeout of 18000ms exceeded
  keep:
  - Expiring session
  - timeout of 18000ms exceeded
- program: cert-manager
  where: log
  text: I0311 09:14:02.120411       1 trigger_controller.go:215] "Certificate must be re-issued" key="shop/storefront-tls" reason="DoesNotExist" message="Issuing certificate as Secret does not exist"
  keep:
  - shop/storefront-tls
  - Issuing certificate as Secret does not exist
- program: influxdb
  where: log
  text: 'partial write: points beyond retention policy dropped=12 min_time=1741684442000000000'
  keep:
  - 'partial write: points beyond retention policy'
  - '12'
  - '1741684442000000000'
- program: django
  where: log
  text: 'WARNING 2025-03-11 09:18:22,409 log Forbidden (CSRF token missing.): /accounts/password/reset/'
  keep:
  - 'Forbidden (CSRF token missing.): /accounts/password/reset/'
- program: chromedriver
  where: log
  text: Starting ChromeDriver 122.0.6261.128 on port 9515
  keep:
  - 122.0.6261.128
  - '9515'
- program: stripe-node
  where: log
  text: 'charge ch_3Ot7Kq2eZvKYlo2C1x9TmRbW failed: card_declined, decline_code=expired_card, amount=4999'
  keep:
  - ch_3Ot7Kq2eZvKYlo2C1x9TmRbW
  - card_declined
  - expired_card
  - '4999'
- program: kubernetes
  where: log
  text: Normal  ProvisioningSucceeded  3s  ebs.csi.aws.com  Successfully provisioned volume pvc-40128888-7712-4c09-9f3a-0b6d2e81c574 (vol-0a7c3e91d5b20f846)
  keep:
  - pvc-40128888-7712-4c09-9f3a-0b6d2e81c574
  - vol-0a7c3e91d5b20f846
