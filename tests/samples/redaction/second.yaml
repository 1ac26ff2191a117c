# Model-written and model-labelled. Every value is made up.
secrets:
- program: mosquitto
  where: file
  name: mosquitto.conf
  text: |
    connection cloud-bridge
    address mqtt.example.net:8883
    remote_username edge-07
    remote_password gl4cier-Moth
  hide:
  - gl4cier-Moth
  keep:
  - mqtt.example.net:8883
- program: openldap
  where: file
  name: slapd.conf
  text: |
    suffix "dc=example,dc=org"
    rootdn "cn=admin,dc=example,dc=org"
    rootpw {SSHA}T7kq2Vx9LmZb4RwYc1NdJ0HsUa8GfPo3
  hide:
  - '{SSHA}T7kq2Vx9LmZb4RwYc1NdJ0HsUa8GfPo3'
  keep:
  - dc=example,dc=org
- program: sssd
  where: file
  name: sssd.conf
  text: |
    [domain/corp]
    ldap_uri = ldaps://ldap.example.org
    ldap_default_authtok_type = password
    ldap_default_authtok = Bind&Seek2023
  hide:
  - Bind&Seek2023
  keep:
  - ldaps://ldap.example.org
- program: bind9
  where: file
  name: named.conf.keys
  text: |
    key "externaldns" {
        algorithm hmac-sha256;
        secret "Lw4Yb8Zr2VtK0mXe7NcJd1HsUa9GfPq3TiRk6ByE5oA=";
    };
  hide:
  - Lw4Yb8Zr2VtK0mXe7NcJd1HsUa9GfPq3TiRk6ByE5oA=
  keep:
  - externaldns
  - hmac-sha256
- program: strongswan
  where: file
  name: ipsec.secrets
  text: |
    192.0.2.10 198.51.100.7 : PSK "copper violin under snow"
  hide:
  - copper violin under snow
  keep:
  - 192.0.2.10
  - 198.51.100.7
- program: frr
  where: file
  name: frr.conf
  text: |
    router bgp 64512
     neighbor 10.0.0.1 remote-as 64513
     neighbor 10.0.0.1 password p33rMeUp
  hide:
  - p33rMeUp
  keep:
  - '64512'
  - 10.0.0.1
- program: squid
  where: file
  name: squid.conf
  text: |
    cache_peer proxy.example.com parent 3128 0 no-query default login=egress:Squ1dInk%4
  hide:
  - Squ1dInk%4
  keep:
  - proxy.example.com
  - '3128'
- program: msmtp
  where: file
  name: msmtprc
  text: |
    account alerts
    host smtp.example.net
    port 587
    user alerts
    password xkqd wmfz hbtr plnc
  hide:
  - xkqd wmfz hbtr plnc
  keep:
  - smtp.example.net
  - '587'
- program: clickhouse
  where: file
  name: users.xml
  text: |
    <users>
      <etl>
        <password_sha256_hex>9a3c71e05bd2486f1c7e0a94d3b65f28e1c40a7d96b3f5820e7d1c4a69b0f35e</password_sha256_hex>
        <profile>batch_writer</profile>
      </etl>
    </users>
  hide:
  - 9a3c71e05bd2486f1c7e0a94d3b65f28e1c40a7d96b3f5820e7d1c4a69b0f35e
  keep:
  - batch_writer
- program: nuget
  where: file
  name: NuGet.Config
  text: |
    <packageSourceCredentials>
      <internal>
        <add key="Username" value="build" />
        <add key="ClearTextPassword" value="n7Rq!pack4ge" />
      </internal>
    </packageSourceCredentials>
  hide:
  - n7Rq!pack4ge
  keep:
  - build
- program: activemq
  where: file
  name: activemq.xml
  text: |
    <bean id="pg-ds" class="org.apache.commons.dbcp2.BasicDataSource">
      <property name="username" value="amq"/>
      <property name="password" value="queuejumper"/>
    </bean>
  hide:
  - queuejumper
  keep:
  - pg-ds
- program: rclone
  where: file
  name: rclone.conf
  text: |
    [offsite]
    type = sftp
    host = backup.example.org
    pass = Jm3_xT8qVb1ZcK5rWd7YnL0hGs9fUe2AiP
  hide:
  - Jm3_xT8qVb1ZcK5rWd7YnL0hGs9fUe2AiP
  keep:
  - sftp
  - backup.example.org
- program: gitlab-runner
  where: file
  name: config.toml
  text: |
    [[runners]]
      name = "k8s-runner"
      url = "https://gitlab.example.org"
      token = "glrt-t3_Qm8xV2kZr7LbN4wYc9Hd"
  hide:
  - glrt-t3_Qm8xV2kZr7LbN4wYc9Hd
  keep:
  - k8s-runner
  - https://gitlab.example.org
- program: traefik
  where: file
  name: dynamic.toml
  text: |
    [http.middlewares.dash-auth.basicAuth]
      users = [
        "ops:$apr1$q7Zk2xVb$L4mTw9RcYd1NhJ0sUa8Gf/",
      ]
  hide:
  - $apr1$q7Zk2xVb$L4mTw9RcYd1NhJ0sUa8Gf/
  keep:
  - dash-auth
- program: terraform
  where: file
  name: prod.auto.tfvars
  text: |
    region         = "eu-central-1"
    db_master_pw   = "Ov3r{the}Moon~"
    instance_class = "db.r6g.large"
  hide:
  - Ov3r{the}Moon~
  keep:
  - eu-central-1
  - db.r6g.large
- program: trino
  where: file
  name: hive.properties
  text: |
    connector.name=hive
    hive.azure.abfs-storage-account=lakeprod
    hive.azure.abfs-access-key=Rk6ByE5Mq8Zr2VtK0mXe7LwYb4NcJd1HsUa9GfPo3Ti+x7Qm2XkVT9aLw4bZc1NdYg/8qLr4TzKm0bYc7Wd1Hw==
  hide:
  - Rk6ByE5Mq8Zr2VtK0mXe7LwYb4NcJd1HsUa9GfPo3Ti+x7Qm2XkVT9aLw4bZc1NdYg/8qLr4TzKm0bYc7Wd1Hw==
  keep:
  - hive
  - lakeprod
- program: google-cloud-sdk
  where: file
  name: service-account.json
  text: |
    {
      "type": "service_account",
      "project_id": "example-prod-4821",
      "private_key": "-----BEGIN PRIVATE KEY-----\nMIIEvQIBADANBgkqhkiG9w0BAQEFAASCq8Zr2VtK0mXe7LwYb4NcJd1HsUa9GfPo\n3TiRk6ByE5Mx7Qm2XkVT9aLw4bZc1NdYg8qLr4TzKm0bYc7Wd1HsJf9GaUe5PoRi\n-----END PRIVATE KEY-----\n"
    }
  hide:
  - MIIEvQIBADANBgkqhkiG9w0BAQEFAASCq8Zr2VtK0mXe7LwYb4NcJd1HsUa9GfPo
  - 3TiRk6ByE5Mx7Qm2XkVT9aLw4bZc1NdYg8qLr4TzKm0bYc7Wd1HsJf9GaUe5PoRi
  keep:
  - service_account
  - example-prod-4821
- program: kong
  where: file
  name: kong.yml
  text: |
    consumers:
      - username: mobile-app
        keyauth_credentials:
          - key: mZ4tq9XvB2rLk7WcN1yHd8Js
  hide:
  - mZ4tq9XvB2rLk7WcN1yHd8Js
  keep:
  - mobile-app
- program: patroni
  where: file
  name: patroni.yml
  text: |
    postgresql:
      listen: 0.0.0.0:5432
      authentication:
        replication: {username: standby, password: follow-the-l3ader}
  hide:
  - follow-the-l3ader
  keep:
  - 0.0.0.0:5432
  - standby
- program: logstash
  where: file
  name: pipeline.conf
  text: |
    input {
      jdbc {
        jdbc_user => "etl_reader"
        jdbc_password => "St4sh@way"
        schedule => "*/5 * * * *"
      }
    }
  hide:
  - St4sh@way
  keep:
  - etl_reader
  - '*/5 * * * *'
- program: nats
  where: file
  name: nats.conf
  text: |
    cluster {
      name: core
      routes = [ nats-route://route:Hb6Tz0Lq3Xw9@nats-1.nats:6222 ]
    }
  hide:
  - Hb6Tz0Lq3Xw9
  keep:
  - core
  - nats-1.nats:6222
- program: mariadb
  where: file
  name: init.sql
  text: |
    CREATE USER 'exporter'@'%' IDENTIFIED BY 'm3trics4all' WITH MAX_USER_CONNECTIONS 3;
    GRANT PROCESS, REPLICATION CLIENT ON *.* TO 'exporter'@'%';
  hide:
  - m3trics4all
  keep:
  - exporter
  - GRANT PROCESS, REPLICATION CLIENT
- program: superset
  where: file
  name: superset_config.py
  text: |
    ROW_LIMIT = 5000
    SECRET_KEY = 'x9$k(2m!vq#7z_t@4b^w0r&d5n*hy-8c'
  hide:
  - x9$k(2m!vq#7z_t@4b^w0r&d5n*hy-8c
  keep:
  - '5000'
- program: s3fs
  where: file
  name: passwd-s3fs
  text: |
    media-uploads:AKIAQ7ZK2XVB4MTW5RCY:d1NhJ0sUa8Gf/Po3TiRk6ByE5Mq+Zr2VtK0mXe7L
  hide:
  - d1NhJ0sUa8Gf/Po3TiRk6ByE5Mq+Zr2VtK0mXe7L
  keep:
  - media-uploads
- program: cloud-init
  where: file
  name: user-data
  text: |
    #cloud-config
    chpasswd:
      expire: false
      list: |
        root:Sunflower1987
        ubuntu:n0de-l0gin
  hide:
  - Sunflower1987
  - n0de-l0gin
  keep:
  - 'false'
- program: mongoose
  where: env
  name: MONGO_URI
  text: mongodb+srv://catalog:Yt5-wq_8LmXz@cluster0.example.net/catalog?retryWrites=true
  hide:
  - Yt5-wq_8LmXz
  keep:
  - cluster0.example.net
- program: azure-functions
  where: env
  name: AzureWebJobsServiceBus
  text: Endpoint=sb://orders.example.net/;SharedAccessKeyName=listen;SharedAccessKey=7LwYb4NcJd1HsUa9Gf+Po3TiRk6ByE5Mq8Zr2VtK0mU=
  hide:
  - 7LwYb4NcJd1HsUa9Gf+Po3TiRk6ByE5Mq8Zr2VtK0mU=
  keep:
  - sb://orders.example.net/
  - listen
- program: neo4j
  where: env
  name: NEO4J_AUTH
  text: neo4j/graphsAreFun42
  hide:
  - graphsAreFun42
- program: datadog-agent
  where: env
  name: DD_APP_KEY
  text: 0c7e4a19d5b3f862e1a90c4d7b25f38e6a1d09c4
  hide:
  - 0c7e4a19d5b3f862e1a90c4d7b25f38e6a1d09c4
- program: sqlserver
  where: env
  name: SQLCMDPASSWORD
  text: Str0ng(ish)Passphrase
  hide:
  - Str0ng(ish)Passphrase
- program: stackexchange.redis
  where: env
  name: Cache__Configuration
  text: cache.example.net:6380,password=u8Gf2Po3TiRk6ByE5MqZr,ssl=True,abortConnect=False
  hide:
  - u8Gf2Po3TiRk6ByE5MqZr
  keep:
  - cache.example.net:6380
  - abortConnect=False
- program: n8n
  where: env
  name: N8N_ENCRYPTION_KEY
  text: purple-elephant-dances-twice
  hide:
  - purple-elephant-dances-twice
- program: sqlplus
  where: args
  text:
  - sqlplus
  - -S
  - billing/Or4cle_Delphi@//oradb.example.com:1521/BILLPDB
  - '@/scripts/close.sql'
  hide:
  - Or4cle_Delphi
  keep:
  - oradb.example.com:1521/BILLPDB
- program: minio-mc
  where: args
  text:
  - mc
  - alias
  - set
  - store
  - http://minio.storage:9000
  - backup-user
  - Wq3zR8vK1mTx6LbY0cNd
  hide:
  - Wq3zR8vK1mTx6LbY0cNd
  keep:
  - http://minio.storage:9000
- program: ldapsearch
  where: args
  text:
  - ldapsearch
  - -x
  - -H
  - ldap://openldap:389
  - -D
  - cn=readonly,dc=example,dc=org
  - -w
  - lookbutdonttouch
  - -b
  - ou=people,dc=example,dc=org
  hide:
  - lookbutdonttouch
  keep:
  - ldap://openldap:389
  - ou=people,dc=example,dc=org
- program: k3s
  where: args
  text:
  - agent
  - --server
  - https://k3s-lb.example.com:6443
  - --token
  - K10c4e19a7d05b3f8261e7c90b4a2d65f13c8e07a9b5d2f4068a1c3e7b9d0f25a64::server:6b1f0d83a9c2e547
  hide:
  - K10c4e19a7d05b3f8261e7c90b4a2d65f13c8e07a9b5d2f4068a1c3e7b9d0f25a64::server:6b1f0d83a9c2e547
  keep:
  - https://k3s-lb.example.com:6443
- program: openssl
  where: args
  text:
  - sh
  - -c
  - openssl pkcs12 -export -in /tls/tls.crt -inkey /tls/tls.key -out /out/app.p12 -passout pass:p12Bundle!
  hide:
  - p12Bundle!
  keep:
  - /tls/tls.crt
- program: wget
  where: args
  text:
  - wget
  - -qO-
  - '--header=X-Vault-Token: hvs.CAESIJ7qZk2xVbL4mTw9RcYd1NhJ0sUa8GfPo3Ti'
  - http://vault.vault:8200/v1/sys/storage/raft/snapshot
  hide:
  - hvs.CAESIJ7qZk2xVbL4mTw9RcYd1NhJ0sUa8GfPo3Ti
  keep:
  - http://vault.vault:8200/v1/sys/storage/raft/snapshot
- program: azcopy
  where: log
  text: 'INFO: PUT https://backups.example.net/db/full.bak?sv=2022-11-02&se=2025-06-01T00%3A00%3A00Z&sp=rw&sig=Zr2VtK0mXe7LwYb4%2BNcJd1HsUa9GfPo3TiRk6ByE5Mq%3D 403 AuthenticationFailed'
  hide:
  - Zr2VtK0mXe7LwYb4%2BNcJd1HsUa9GfPo3TiRk6ByE5Mq%3D
  keep:
  - https://backups.example.net/db/full.bak
  - 403 AuthenticationFailed
- program: python-telegram-bot
  where: log
  text: '2025-05-06 14:02:11,870 - httpx - INFO - HTTP Request: POST https://api.telegram.org/bot7012345678:AAHq8Zr2VtK0mXe7LwYb4NcJd1HsUa9GfPo/sendMessage "HTTP/1.1 429 Too Many Requests"'
  hide:
  - AAHq8Zr2VtK0mXe7LwYb4NcJd1HsUa9GfPo
  keep:
  - HTTP/1.1 429 Too Many Requests
- program: okhttp
  where: log
  text: |-
    --> POST https://idp.example.com/oauth/token
    Content-Type: application/x-www-form-urlencoded
    grant_type=client_credentials&client_id=report-job&client_secret=b7Q~8xKr.T2mVz_4LwNc9YdH
  hide:
  - b7Q~8xKr.T2mVz_4LwNc9YdH
  keep:
  - https://idp.example.com/oauth/token
  - client_credentials
  - report-job
- program: winston
  where: log
  text: '{"level":"error","message":"upstream rejected login","body":"{\"username\":\"svc_sync\",\"password\":\"Tr1cky\\\\Slash\"}","status":401}'
  hide:
  - Tr1cky\\\\Slash
  keep:
  - upstream rejected login
  - '401'
- program: mysql-entrypoint
  where: log
  text: '2025-05-06 14:10:37+00:00 [Note] [Entrypoint]: GENERATED ROOT PASSWORD: ooShai7eiquaeNg4ahxee2Ohph9iech3'
  hide:
  - ooShai7eiquaeNg4ahxee2Ohph9iech3
  keep:
  - GENERATED ROOT PASSWORD
- program: viper
  where: log
  text: '2025/05/06 14:12:03 loaded config: {Host:smtp.example.org Port:465 User:notify Password:hedgehog!21 TLS:true}'
  hide:
  - hedgehog!21
  keep:
  - smtp.example.org
  - '465'
- program: ansible
  where: log
  text: 'fatal: [bmc-12]: FAILED! => {"changed": true, "cmd": "ipmitool -I lanplus -H 10.8.0.12 -U ADMIN -P Rack12Power chassis status", "rc": 1, "stderr": "Unable to establish IPMI v2 / RMCP+ session"}'
  hide:
  - Rack12Power
  keep:
  - bmc-12
  - Unable to establish IPMI v2 / RMCP+ session
- program: dovecot
  where: log
  text: 'May 06 14:20:09 imap-login: Info: Disconnected (auth failed, 3 attempts in 14 secs): user=<pavel.drummock@example.net>, method=PLAIN, TLS'
  hide:
  - pavel.drummock@example.net
  keep:
  - Disconnected (auth failed, 3 attempts in 14 secs)
- program: exim
  where: log
  text: '2025-05-06 14:21:44 1uCJ2k-0004Xb-7Q ** siobhan.o''tarrow@example.org R=dnslookup T=remote_smtp: 550 mailbox unavailable'
  hide:
  - siobhan.o'tarrow@example.org
  keep:
  - 1uCJ2k-0004Xb-7Q
  - 550 mailbox unavailable
- program: dex
  where: log
  text: time=2025-05-06T14:23:10.118Z level=INFO msg="login successful" connector_id=ldap email=YUKI.FENWARD@EXAMPLE.COM groups=[dev]
  hide:
  - YUKI.FENWARD@EXAMPLE.COM
  keep:
  - login successful
  - ldap
- program: hibernate
  where: log
  text: 2025-05-06 14:25:31 TRACE o.h.orm.jdbc.bind - binding parameter (2:VARCHAR) <- [a.velloran@mail.example.com]
  hide:
  - a.velloran@mail.example.com
  keep:
  - binding parameter (2:VARCHAR)
- program: apache-cxf
  where: log
  text: 'Payload: <pay:Authorize><pay:OrderRef>SO-551902</pay:OrderRef><pay:CardNumber>4012888888881881</pay:CardNumber><pay:CVV>737</pay:CVV></pay:Authorize>'
  hide:
  - '4012888888881881'
  - '737'
  keep:
  - SO-551902
- program: pandas
  where: log
  text: 'ValueError: could not convert string to float: ''6011-1111-1111-1117'''
  hide:
  - 6011-1111-1111-1117
  keep:
  - could not convert string to float
- program: jpos
  where: log
  text: |-
    <isomsg direction="outgoing">
      <field id="0" value="0200"/>
      <field id="2" value="5105105105105100"/>
    </isomsg>
  hide:
  - '5105105105105100'
  keep:
  - '0200'
- program: apache-camel
  where: log
  text: '2025-05-06 14:33:18 ERROR route-sepa - Validation failed: <CdtrAcct><Id><IBAN>NL91ABNA0417164300</IBAN></Id></CdtrAcct>'
  hide:
  - NL91ABNA0417164300
  keep:
  - Validation failed
- program: symfony
  where: log
  text: '[2025-05-06T14:35:02+02:00] app.WARNING: Mandat refusé pour le compte FR14 2004 1010 0505 0001 3M02 606 [] []'
  hide:
  - FR14 2004 1010 0505 0001 3M02 606
  keep:
  - Mandat refusé
- program: logback
  where: log
  text: '14:36:40.215 WARN  DirectDebitService - mandate rejected: BankDetails(sortCode=20-00-00, accountNumber=55779911)'
  hide:
  - 20-00-00
  - '55779911'
  keep:
  - mandate rejected
- program: asterisk
  where: log
  text: '[May  6 14:38:12] NOTICE[211][C-0000004a] res_pjsip_session.c: Call from <sip:+442079460321@sip.example.net> rejected because extension not found in context'
  hide:
  - '+442079460321'
  keep:
  - rejected because extension not found in context
- program: kannel
  where: log
  text: '2025-05-06 14:40:55 [7] [9] INFO: delivery failed smsc=uk-primary msisdn=447700900456 status=16'
  hide:
  - '447700900456'
  keep:
  - delivery failed
  - uk-primary
- program: phoenix
  where: log
  text: |-
    14:42:07.332 [debug] Processing with ShopWeb.ProfileController.update/2
      Parameters: %{"mobile" => "0491 570 156", "locale" => "en-AU"}
  hide:
  - 0491 570 156
  keep:
  - ShopWeb.ProfileController.update/2
  - en-AU
- program: varnish
  where: log
  text: |-
    -   ReqURL         /checkout/address
    -   ReqHeader      Cookie: PHPSESSID=r4k9t2vq7m1xb8zc5nd0hj3lf6; lang=en
  hide:
  - r4k9t2vq7m1xb8zc5nd0hj3lf6
  keep:
  - /checkout/address
- program: express-session
  where: log
  text: 2025-05-06T14:45:19.004Z express-session set-cookie connect.sid=s%3AQm8xV2kZr7LbN4wYc9HdT1aGf0Ps.Jd1HsUa9GfPo3TiRk6ByE5Mq8Zr2VtK0mXe7LwYb4Nc; Path=/; HttpOnly
  hide:
  - s%3AQm8xV2kZr7LbN4wYc9HdT1aGf0Ps.Jd1HsUa9GfPo3TiRk6ByE5Mq8Zr2VtK0mXe7LwYb4Nc
  keep:
  - set-cookie
harmless:
- program: gitea
  where: env
  name: GITEA__security__PASSWORD_HASH_ALGO
  text: argon2
  keep:
  - argon2
- program: gitea
  where: env
  name: GITEA__security__MIN_PASSWORD_LENGTH
  text: '12'
  keep:
  - '12'
- program: google-cloud-sdk
  where: env
  name: GOOGLE_APPLICATION_CREDENTIALS
  text: /var/secrets/google/key.json
  keep:
  - /var/secrets/google/key.json
- program: airflow
  where: env
  name: AIRFLOW__SECRETS__BACKEND
  text: airflow.providers.hashicorp.secrets.vault.VaultBackend
  keep:
  - airflow.providers.hashicorp.secrets.vault.VaultBackend
- program: azure-identity
  where: env
  name: AZURE_TENANT_ID
  text: 3b9e07c1-52ad-4f86-9c14-e7a0d5b2f638
  keep:
  - 3b9e07c1-52ad-4f86-9c14-e7a0d5b2f638
- program: docker-links
  where: env
  name: TOKEN_SERVICE_PORT_8443_TCP
  text: tcp://10.96.41.7:8443
  keep:
  - tcp://10.96.41.7:8443
- program: minio
  where: env
  name: MINIO_KMS_KES_KEY_NAME
  text: tenant-default-key
  keep:
  - tenant-default-key
- program: python-image
  where: env
  name: GPG_KEY
  text: 7C19E04AB5D3F8261C7E90B4A2D65F13C8E07A9B
  keep:
  - 7C19E04AB5D3F8261C7E90B4A2D65F13C8E07A9B
- program: nestjs
  where: env
  name: JWT_REFRESH_TOKEN_EXPIRES_IN
  text: 7d
  keep:
  - 7d
- program: zsh
  where: env
  name: PWD
  text: /srv/app/current
  keep:
  - /srv/app/current
- program: mongoose
  where: env
  name: MONGO_URI
  text: mongodb://mongo-0.mongo:27017,mongo-1.mongo:27017/catalog?replicaSet=rs0&authSource=admin
  keep:
  - mongodb://mongo-0.mongo:27017,mongo-1.mongo:27017/catalog?replicaSet=rs0&authSource=admin
- program: transformers
  where: env
  name: TOKENIZERS_PARALLELISM
  text: 'false'
  keep:
  - 'false'
- program: external-dns
  where: args
  text:
  - --provider=rfc2136
  - --rfc2136-tsig-secret-alg=hmac-sha256
  - --rfc2136-tsig-keyname=externaldns
  - --txt-owner-id=prod-eu1
  keep:
  - hmac-sha256
  - externaldns
  - prod-eu1
- program: sealed-secrets
  where: args
  text:
  - --key-prefix
  - sealed-secrets-key
  - --key-renew-period
  - 720h
  keep:
  - sealed-secrets-key
  - 720h
- program: memcached
  where: args
  text:
  - memcached
  - -m
  - '512'
  - -p
  - '11211'
  - -u
  - memcache
  - -P
  - /tmp/memcached.pid
  keep:
  - '512'
  - '11211'
  - memcache
  - /tmp/memcached.pid
- program: buildah
  where: args
  text:
  - sh
  - -c
  - cat /creds/pw | buildah login -u ci --password-stdin quay.example.com
  keep:
  - quay.example.com
- program: rsync
  where: args
  text:
  - rsync
  - -az
  - --password-file=/etc/rsync/pass
  - /data/
  - rsync://mirror@nas.example.net:873/archive
  keep:
  - /etc/rsync/pass
  - rsync://mirror@nas.example.net:873/archive
- program: kubectl
  where: args
  text:
  - kubectl
  - -n
  - payments
  - get
  - secret
  - ledger-db-app
  - -o
  - jsonpath={.data.password}
  keep:
  - ledger-db-app
  - jsonpath={.data.password}
- program: restic
  where: args
  text:
  - restic
  - --password-command
  - cat /etc/restic/pw
  - restore
  - 4bba301e
  - --target
  - /restore
  keep:
  - cat /etc/restic/pw
  - 4bba301e
- program: mosquitto
  where: file
  name: mosquitto.conf
  text: |
    allow_anonymous false
    password_file /mosquitto/config/passwd
    keyfile /mosquitto/certs/server.key
  keep:
  - 'false'
  - /mosquitto/config/passwd
  - /mosquitto/certs/server.key
- program: linux-pam
  where: file
  name: common-password
  text: |
    password requisite pam_pwquality.so retry=3
    password [success=1 default=ignore] pam_unix.so obscure use_authtok yescrypt
  keep:
  - requisite pam_pwquality.so retry=3
  - '[success=1 default=ignore] pam_unix.so obscure use_authtok yescrypt'
- program: shadow-utils
  where: file
  name: login.defs
  text: |
    PASS_MAX_DAYS 90
    PASS_WARN_AGE 14
    ENCRYPT_METHOD SHA512
  keep:
  - '90'
  - '14'
  - SHA512
- program: dovecot
  where: file
  name: auth.conf
  text: |
    auth_mechanisms = plain login
    passdb {
      driver = passwd-file
      args = scheme=ARGON2ID /etc/dovecot/users
    }
  keep:
  - plain login
  - passwd-file
  - scheme=ARGON2ID /etc/dovecot/users
- program: external-secrets
  where: file
  name: externalsecret.yaml
  text: |
    data:
      - secretKey: password
        remoteRef:
          key: prod/ledger/postgres
          property: app_password
  keep:
  - password
  - prod/ledger/postgres
  - app_password
- program: argocd
  where: file
  name: argocd-cm.yaml
  text: |
    oidc.config: |
      issuer: https://login.example.com
      clientID: argo-cd
      clientSecret: $oidc.okta.clientSecret
  keep:
  - https://login.example.com
  - argo-cd
  - $oidc.okta.clientSecret
- program: loki
  where: file
  name: loki.yaml
  text: |
    auth_enabled: true
    ingester:
      lifecycler:
        tokens_file_path: /loki/tokens
        num_tokens: 512
  keep:
  - 'true'
  - /loki/tokens
  - '512'
- program: solr
  where: file
  name: schema.xml
  text: |
    <uniqueKey>sku</uniqueKey>
    <tokenizer class="solr.StandardTokenizerFactory"/>
    <field name="password_hint" type="string" indexed="false"/>
  keep:
  - sku
  - solr.StandardTokenizerFactory
  - string
- program: terraform
  where: file
  name: backend.tf
  text: |
    backend "s3" {
      bucket     = "example-tfstate"
      key        = "prod/network/terraform.tfstate"
      kms_key_id = "alias/tfstate"
    }
  keep:
  - example-tfstate
  - prod/network/terraform.tfstate
  - alias/tfstate
- program: vector
  where: file
  name: vector.toml
  text: |
    [sinks.out]
    type = "kafka"
    key_field = "tenant_id"
    sasl.password = "${KAFKA_PASSWORD:?missing}"
  keep:
  - tenant_id
  - ${KAFKA_PASSWORD:?missing}
- program: i18next
  where: file
  name: en.json
  text: |
    {
      "forgotPassword": "Forgot your password?",
      "tokenExpired": "Your link has expired"
    }
  keep:
  - Forgot your password?
  - Your link has expired
- program: consul-template
  where: file
  name: db.ctmpl
  text: |
    {{ with secret "database/creds/readonly" }}
    password={{ .Data.password }}
    {{ end }}
  keep:
  - database/creds/readonly
  - '{{ .Data.password }}'
- program: openssh-client
  where: file
  name: config
  text: |
    Host bastion
      IdentityFile ~/.ssh/id_ed25519
      Ciphers chacha20-poly1305@openssh.com,aes256-gcm@openssh.com
  keep:
  - ~/.ssh/id_ed25519
  - chacha20-poly1305@openssh.com,aes256-gcm@openssh.com
- program: istio
  where: file
  name: authentication.yaml
  text: |
    jwtRules:
      - issuer: https://auth.example.org
        forwardOriginalToken: true
        fromHeaders:
          - name: Authorization
            prefix: "Bearer "
  keep:
  - https://auth.example.org
  - 'true'
  - Authorization
  - 'Bearer '
- program: debezium
  where: file
  name: connector.json
  text: |
    {
      "database.password": "${file:/opt/secrets/db.properties:password}",
      "message.key.columns": "public.orders:id",
      "key.converter": "io.confluent.connect.avro.AvroConverter"
    }
  keep:
  - ${file:/opt/secrets/db.properties:password}
  - public.orders:id
  - io.confluent.connect.avro.AvroConverter
- program: bind9
  where: file
  name: db.example.org
  text: |
    @ IN SOA ns1.example.org. hostmaster.example.org. ( 2025050601 7200 3600 1209600 300 )
  keep:
  - ns1.example.org.
  - '2025050601'
  - 7200 3600 1209600 300
- program: oracle
  where: log
  text: 'ORA-28002: the password will expire within 7 days'
  keep:
  - 'ORA-28002: the password will expire within 7 days'
- program: mongodb
  where: log
  text: '{"t":{"$date":"2025-05-06T15:01:12.402+00:00"},"s":"I","c":"ACCESS","id":5286307,"msg":"Failed to authenticate","attr":{"mechanism":"SCRAM-SHA-256","error":"AuthenticationFailed: SCRAM authentication failed, storedKey mismatch"}}'
  keep:
  - '5286307'
  - Failed to authenticate
  - SCRAM-SHA-256
  - 'AuthenticationFailed: SCRAM authentication failed, storedKey mismatch'
- program: flux
  where: log
  text: stored artifact for commit, revision 'main@sha1:5d2f4068a1c3e7b9d0f25a64c4e19a7d05b3f826' url=ssh://git@git.example.org/platform/fleet.git
  keep:
  - main@sha1:5d2f4068a1c3e7b9d0f25a64c4e19a7d05b3f826
  - ssh://git@git.example.org/platform/fleet.git
- program: golang-oauth2
  where: log
  text: 'level=error msg="refresh failed" err="oauth2: cannot fetch token: 401 Unauthorized"'
  keep:
  - 401 Unauthorized
- program: nodejs
  where: log
  text: 'SyntaxError: Unexpected token ''<'', "<!DOCTYPE "... is not valid JSON'
  keep:
  - Unexpected token '<', "<!DOCTYPE "... is not valid JSON
- program: sudo
  where: log
  text: 'sudo: a terminal is required to read the password; either use the -S option to read from standard input or configure an askpass helper'
  keep:
  - a terminal is required to read the password; either use the -S option to read from standard input or configure an askpass helper
- program: aws-alb
  where: log
  text: request_id=Root=1-681a2f3c-4d7e09b1a5c3f8261e7c90b4 target=10.0.31.14:8080 status=504 sent_bytes=272
  keep:
  - Root=1-681a2f3c-4d7e09b1a5c3f8261e7c90b4
  - 10.0.31.14:8080
  - '504'
  - '272'
- program: ddtrace
  where: log
  text: 2025-05-06 15:08:31,220 INFO [dd.service=cart dd.trace_id=4929173650281947312 dd.span_id=5310827465019283746] cart priced
  keep:
  - '4929173650281947312'
  - '5310827465019283746'
- program: elasticsearch
  where: log
  text: '[2025-05-06T15:10:02,118][INFO ][o.e.c.m.MetadataMappingService] [es-data-2] [logs-2025.05.06/Xq7Lm2VkT9aRw4bZc1NdYg] update_mapping'
  keep:
  - logs-2025.05.06
  - Xq7Lm2VkT9aRw4bZc1NdYg
- program: ceph
  where: log
  text: 'cluster [WRN] Health check failed: mons are allowing insecure global_id reclaim (AUTH_INSECURE_GLOBAL_ID_RECLAIM_ALLOWED)'
  keep:
  - mons are allowing insecure global_id reclaim
  - AUTH_INSECURE_GLOBAL_ID_RECLAIM_ALLOWED
- program: paramiko
  where: log
  text: |-
    paramiko.ssh_exception.PasswordRequiredException: private key file is encrypted
      File "/usr/lib/python3/dist-packages/paramiko/ed25519key.py", line 126, in _parse_signing_key_data
  keep:
  - private key file is encrypted
  - /usr/lib/python3/dist-packages/paramiko/ed25519key.py
- program: hikari
  where: log
  text: HikariPool-1 - Failed to validate connection org.postgresql.jdbc.PgConnection@5f2c81ad (This connection has been closed.)
  keep:
  - org.postgresql.jdbc.PgConnection@5f2c81ad
- program: yarn
  where: log
  text: warning @octokit/auth-token@4.0.0 has unmet peer dependency "@octokit/core@>=5"
  keep:
  - '@octokit/auth-token@4.0.0'
  - '@octokit/core@>=5'
- program: linux
  where: log
  text: '[482913.204417] Memory cgroup out of memory: Killed process 28114 (java) total-vm:6123456kB, anon-rss:2087340kB'
  keep:
  - '482913.204417'
  - '28114'
  - 6123456kB
  - 2087340kB
- program: shippo
  where: log
  text: label created carrier=fedex tracking_number=794698123457 order=2025-0506-0142 sku=4006381333931
  keep:
  - '794698123457'
  - 2025-0506-0142
  - '4006381333931'
- program: velero
  where: log
  text: time="2025-05-06T15:20:00Z" level=info msg="Backing up item" backup=velero/daily-20250506152000 resource=secrets name=sh.helm.release.v1.ledger.v14
  keep:
  - velero/daily-20250506152000
  - sh.helm.release.v1.ledger.v14
- program: github-cli
  where: log
  text: 'remote: Support for password authentication was removed on August 13, 2021.'
  keep:
  - Support for password authentication was removed on August 13, 2021.
- program: cilium
  where: log
  text: level=info msg="New endpoint" identity=48213 mac=6a:1f:09:c7:e3:b2 ipv6=fd00:10:244:3::9c41 k8sPodName=auth/token-service-7d9f8c6b54-x2lqp
  keep:
  - '48213'
  - 6a:1f:09:c7:e3:b2
  - fd00:10:244:3::9c41
  - auth/token-service-7d9f8c6b54-x2lqp
- program: step-ca
  where: log
  text: level=info msg="certificate issued" serial=183920475610293847561029384756102938 valid-to="2025-05-07T15:24:00Z" public-key="ECDSA P-256"
  keep:
  - '183920475610293847561029384756102938'
  - '2025-05-07T15:24:00Z'
  - ECDSA P-256
- program: mariadb
  where: log
  text: 'ERROR 1062 (23000): Duplicate entry ''5820-17'' for key ''idx_session_token_expiry'''
  keep:
  - 5820-17
  - idx_session_token_expiry
- program: sqlalchemy
  where: log
  text: '[SQL: UPDATE users SET password_hash=%(password_hash)s WHERE users.id = %(id)s]'
  keep:
  - UPDATE users SET password_hash=%(password_hash)s WHERE users.id = %(id)s
- program: aws-s3
  where: log
  text: upload complete key=exports/2025/05/06/part-00017.snappy.parquet etag="e1a90c4d7b25f38e6a1d09c40c7e4a19-12" size=2147483648
  keep:
  - exports/2025/05/06/part-00017.snappy.parquet
  - e1a90c4d7b25f38e6a1d09c40c7e4a19-12
  - '2147483648'
- program: caddy
  where: log
  text: '{"level":"info","ts":1746545280.4412,"request":{"uri":"/static/img/logo@2x.png","headers":{"Authorization":["REDACTED"]}},"status":200}'
  keep:
  - '1746545280.4412'
  - /static/img/logo@2x.png
  - REDACTED
  - '200'
- program: gitleaks
  where: log
  text: '3:31PM INF 1482 commits scanned. secrets found: 0, scan completed in 4.21s'
  keep:
  - 1482 commits scanned.
  - '0'
  - 4.21s
- program: temporal
  where: log
  text: '{"level":"warn","msg":"activity timed out","WorkflowID":"password-reset-01JTJ8Q4ZK7M2XVB9RCYD5NHW3","Attempt":3}'
  keep:
  - password-reset-01JTJ8Q4ZK7M2XVB9RCYD5NHW3
  - '3'
