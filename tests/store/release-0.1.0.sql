-- A SQLite database written by DAG Lens 0.1.0 (commit 5853747), through HTTP requests only.
-- release-0.1.0.json has its expected contents, and test_release_database.py loads it.
-- Do not edit or regenerate it: it represents the databases that users already have.
-- UTF-8 blobs are written as CAST('...' AS BLOB) for readability. All tokens are test data.
BEGIN TRANSACTION;
CREATE TABLE alembic_version (
	version_num VARCHAR(32) NOT NULL,
	CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "alembic_version" VALUES('0004');
CREATE TABLE comments (
	review VARCHAR(32) NOT NULL,
	id VARCHAR(32) NOT NULL,
	thread VARCHAR(32) NOT NULL,
	position BIGINT NOT NULL,
	person VARCHAR(64) NOT NULL,
	body TEXT,
	created_at BIGINT NOT NULL,
	edited_at BIGINT,
	PRIMARY KEY (review, id),
	FOREIGN KEY(review, thread) REFERENCES threads (review, id) ON DELETE CASCADE
);
INSERT INTO "comments" VALUES('r033440b3b2f95d3f943cdf1111fb8af','995cf374f2a406ccb56679f9667b2572','995cf374f2a406ccb56679f9667b2572',4,'9cc29ca1899fa8fc69d1bc1cdec138ecce34c39bacb80b21317f0b7806ae8c56','Can this ship before Friday?',1799510917,NULL);
INSERT INTO "comments" VALUES('r033440b3b2f95d3f943cdf1111fb8af','67043e5dedf4878899c646949fed5ee3','995cf374f2a406ccb56679f9667b2572',5,'a6ccc063c6a17a987cbab74c0fabafc33aa03e21c6e1a24c3dc89090d1f4b528','Yes, once the timeout is agreed.',1799510918,NULL);
INSERT INTO "comments" VALUES('r033440b3b2f95d3f943cdf1111fb8af','de0137a42eaf22f886be21775e6bec04','995cf374f2a406ccb56679f9667b2572',6,'9cc29ca1899fa8fc69d1bc1cdec138ecce34c39bacb80b21317f0b7806ae8c56','Merci, ça marche 👍',1799510918,1799510918);
INSERT INTO "comments" VALUES('r033440b3b2f95d3f943cdf1111fb8af','05a6bd17db6c0be5021ea380af957da4','05a6bd17db6c0be5021ea380af957da4',8,'9cc29ca1899fa8fc69d1bc1cdec138ecce34c39bacb80b21317f0b7806ae8c56','Who maintains this workflow?',1799510918,NULL);
INSERT INTO "comments" VALUES('r033440b3b2f95d3f943cdf1111fb8af','7304008447e9372a73b1058dc1b1f315','7304008447e9372a73b1058dc1b1f315',9,'9cc29ca1899fa8fc69d1bc1cdec138ecce34c39bacb80b21317f0b7806ae8c56','Is the bucket versioned?',1799510919,NULL);
INSERT INTO "comments" VALUES('r033440b3b2f95d3f943cdf1111fb8af','de430f42d69b7c35ded9215dc7b5c4ee','de430f42d69b7c35ded9215dc7b5c4ee',10,'9cc29ca1899fa8fc69d1bc1cdec138ecce34c39bacb80b21317f0b7806ae8c56',NULL,1799510919,NULL);
INSERT INTO "comments" VALUES('r033440b3b2f95d3f943cdf1111fb8af','c401d265539ad59954872a4dd51b2beb','de430f42d69b7c35ded9215dc7b5c4ee',11,'a6ccc063c6a17a987cbab74c0fabafc33aa03e21c6e1a24c3dc89090d1f4b528','The source is the orders replica.',1799510919,NULL);
INSERT INTO "comments" VALUES('r033440b3b2f95d3f943cdf1111fb8af','0480022ea3615291a8ff0fe8482a8ad7','0480022ea3615291a8ff0fe8482a8ad7',13,'9cc29ca1899fa8fc69d1bc1cdec138ecce34c39bacb80b21317f0b7806ae8c56','This timeout is too short.',1799510920,NULL);
INSERT INTO "comments" VALUES('r033440b3b2f95d3f943cdf1111fb8af','07195a7931372b2c311fa9fd394ba5a0','07195a7931372b2c311fa9fd394ba5a0',14,'9cc29ca1899fa8fc69d1bc1cdec138ecce34c39bacb80b21317f0b7806ae8c56','Why this batch size?',1799510920,NULL);
INSERT INTO "comments" VALUES('r033440b3b2f95d3f943cdf1111fb8af','311d23391afa591c370cff12b4c76882','311d23391afa591c370cff12b4c76882',15,'9cc29ca1899fa8fc69d1bc1cdec138ecce34c39bacb80b21317f0b7806ae8c56','Does the hook need authentication?',1799510921,NULL);
INSERT INTO "comments" VALUES('r033440b3b2f95d3f943cdf1111fb8af','3facd62fc21d671e607a3ade2e4298ac','3facd62fc21d671e607a3ade2e4298ac',16,'9cc29ca1899fa8fc69d1bc1cdec138ecce34c39bacb80b21317f0b7806ae8c56','Add the auditors as recipients.',1799510921,NULL);
INSERT INTO "comments" VALUES('r033440b3b2f95d3f943cdf1111fb8af','72884322e75d021b76fada2aa285de68','72884322e75d021b76fada2aa285de68',17,'9cc29ca1899fa8fc69d1bc1cdec138ecce34c39bacb80b21317f0b7806ae8c56','Thirty days may be too few.',1799510922,NULL);
INSERT INTO "comments" VALUES('r033440b3b2f95d3f943cdf1111fb8af','104c08e2f2b27ac77a05bcddf6fc6776','104c08e2f2b27ac77a05bcddf6fc6776',18,'9cc29ca1899fa8fc69d1bc1cdec138ecce34c39bacb80b21317f0b7806ae8c56','Page only during office hours.',1799510922,NULL);
INSERT INTO "comments" VALUES('r033440b3b2f95d3f943cdf1111fb8af','5f7f0df021810a3b058351990ccec997','5f7f0df021810a3b058351990ccec997',19,'9cc29ca1899fa8fc69d1bc1cdec138ecce34c39bacb80b21317f0b7806ae8c56','The inherited timeout applies per region.',1799510923,NULL);
INSERT INTO "comments" VALUES('r033440b3b2f95d3f943cdf1111fb8af','f4add14faa7ff401fd3ad2322e411126','f4add14faa7ff401fd3ad2322e411126',20,'9cc29ca1899fa8fc69d1bc1cdec138ecce34c39bacb80b21317f0b7806ae8c56','Nobody reads the XML export.',1799510923,NULL);
INSERT INTO "comments" VALUES('r033440b3b2f95d3f943cdf1111fb8af','c12931a91a7536a2e9b926cf9ecb3609','c12931a91a7536a2e9b926cf9ecb3609',21,'9cc29ca1899fa8fc69d1bc1cdec138ecce34c39bacb80b21317f0b7806ae8c56','Map the customer id too.',1799510924,NULL);
INSERT INTO "comments" VALUES('r033440b3b2f95d3f943cdf1111fb8af','b0d9f660e543deb7370e149f21059597','b0d9f660e543deb7370e149f21059597',22,'9cc29ca1899fa8fc69d1bc1cdec138ecce34c39bacb80b21317f0b7806ae8c56','That many attempts may duplicate orders.',1799510924,NULL);
INSERT INTO "comments" VALUES('r033440b3b2f95d3f943cdf1111fb8af','d12e559bd6c66a84481f91f8765e8552','0480022ea3615291a8ff0fe8482a8ad7',25,'a6ccc063c6a17a987cbab74c0fabafc33aa03e21c6e1a24c3dc89090d1f4b528','Raised in the second revision.',1799510925,NULL);
INSERT INTO "comments" VALUES('r033440b3b2f95d3f943cdf1111fb8af','53e7e9da146aabb2713267cae8695979','53e7e9da146aabb2713267cae8695979',27,'a6ccc063c6a17a987cbab74c0fabafc33aa03e21c6e1a24c3dc89090d1f4b528','The new name is clearer.',1799510925,NULL);
CREATE TABLE contents (
	review VARCHAR(32) NOT NULL,
	digest VARCHAR(64) NOT NULL,
	data BLOB NOT NULL,
	PRIMARY KEY (review, digest),
	FOREIGN KEY(review) REFERENCES reviews ("key") ON DELETE CASCADE
);
INSERT INTO "contents" VALUES('r033440b3b2f95d3f943cdf1111fb8af','c1590d02e714da61177384ff39910d0b5e060a07450a83cd84f5ba7adf5ea048',CAST('env:
  - REGION: eu-west-1
handler_on:
  failure:
    run: ./page-on-call.sh
' AS BLOB));
INSERT INTO "contents" VALUES('r033440b3b2f95d3f943cdf1111fb8af','384abacfb7ed757d10a5fdfc48f130f8e8b06afcf518feff5180bd3f19319f58',CAST('timeout_sec: 7200
env:
  - BUCKET: nightly-exports
defaults:
  timeout_sec: 913
actions:
  report.send:
    input_schema:
      type: object
      properties:
        recipient: {type: string}
    template:
      run: ./send.sh {{ .input.recipient }}
steps:
  - id: extract
    run: ./extract.sh --source orders
    timeout_sec: 317
    env:
      - BATCH_SIZE: "4096"
  - id: notify
    action: http.request
    depends: extract
    with:
      method: POST
      url: https://hooks.example.com/nightly
  - id: report
    action: report.send
    depends: extract
    with:
      recipient: finance-team
  - id: regions
    depends: extract
    foreach:
      items: [eu, us]
      as: region
      steps:
        - id: warm_cache
          run: ./warm.sh ${foreach.region}
  - id: legacy_export
    run: python legacy.py --format xml
  - run: ./cleanup.sh --older-than 30d
' AS BLOB));
INSERT INTO "contents" VALUES('r033440b3b2f95d3f943cdf1111fb8af','a36b04fe6df972b7732abd10a31722c0493d839dc17377236dd474ee4ed5ad47',CAST('name: orders
defaults:
  retry:
    maxAttempts: 7
    delayMs: 500
input:
  type: httpPolling
  schedule: "*/15 * * * *"
  endpoint: https://shop.example.com/orders
filters:
  - type: mapping
    mappings:
      - source: id
        target: orderId
output:
  type: httpRequest
  endpoint: https://erp.example.com/orders
  method: POST
' AS BLOB));
INSERT INTO "contents" VALUES('r033440b3b2f95d3f943cdf1111fb8af','6da99c1d876d936069a2e44c9373e9e27df4c5e276f1ecbe9b6928c7c37f04f9',CAST('timeout_sec: 7200
env:
  - BUCKET: nightly-exports
defaults:
  timeout_sec: 913
actions:
  report.send:
    input_schema:
      type: object
      properties:
        recipient: {type: string}
    template:
      run: ./send.sh {{ .input.recipient }}
steps:
  - id: extract
    run: ./extract.sh --source orders
    timeout_sec: 619
    env:
      - BATCH_SIZE: "4096"
  - id: call_webhook
    action: http.request
    depends: extract
    with:
      method: POST
      url: https://hooks.example.com/nightly
  - id: report
    action: report.send
    depends: extract
    with:
      recipient: finance-team
  - id: regions
    depends: extract
    foreach:
      items: [eu, us]
      as: region
      steps:
        - id: warm_cache
          run: ./warm.sh ${foreach.region}
  - id: legacy_export
    run: python legacy.py --format xml
  - run: ./cleanup.sh --older-than 30d
' AS BLOB));
INSERT INTO "contents" VALUES('r033440b3b2f95d3f943cdf1111fb8af','1323acb6d7d315dd55997f869233364e36a0a3336074b03bbe447f2fa5e0eb50',CAST('timeout_sec: 7200
env:
  - BUCKET: nightly-exports
defaults:
  timeout_sec: 913
actions:
  report.send:
    input_schema:
      type: object
      properties:
        recipient: {type: string}
    template:
      run: ./send.sh {{ .input.recipient }}
steps:
  - run: df -h /data
  - run: mkdir -p /data/out
  - id: extract
    run: ./extract.sh --source orders
    timeout_sec: 619
    env:
      - BATCH_SIZE: "4096"
  - id: call_webhook
    action: http.request
    depends: extract
    with:
      method: POST
      url: https://hooks.example.com/nightly
  - id: report
    action: report.send
    depends: extract
    with:
      recipient: finance-team
  - id: regions
    depends: extract
    foreach:
      items: [eu, us]
      as: region
      steps:
        - id: warm_cache
          run: ./warm.sh ${foreach.region}
  - run: ./cleanup.sh --older-than 30d
' AS BLOB));
INSERT INTO "contents" VALUES('r033440b3b2f95d3f943cdf1111fb8af','73cd6652581b1edb04079dceb617f0ea55bf1e2a0b431249ab7717d3c701ca7c',CAST('name: orders
defaults:
  retry:
    maxAttempts: 7
    delayMs: 500
input:
  type: httpPolling
  schedule: "*/15 * * * *"
  endpoint: https://shop.example.com/orders
filters:
  - type: set
    target: currency
    value: EUR
  - type: mapping
    mappings:
      - source: id
        target: orderId
output:
  type: httpRequest
  endpoint: https://erp.example.com/orders
  method: POST
' AS BLOB));
CREATE TABLE credentials (
	fingerprint VARCHAR(64) NOT NULL,
	person VARCHAR(64) NOT NULL,
	profile JSON NOT NULL,
	label TEXT,
	created_at BIGINT NOT NULL,
	expires_at BIGINT NOT NULL,
	PRIMARY KEY (fingerprint)
);
INSERT INTO "credentials" VALUES('924a59720612456a15e133727d98bc1325b86a552dcf20d1245ac678cdefa2ee','c48a8f7cd843104863755ec0fd6d6d85ff991b72b276847b83006f8f339af252','{"issuer": "http://127.0.0.1:36211", "name": "Bo", "email": "bo@example.org", "groups": ["data team"]}',NULL,1799510936,1799597336);
INSERT INTO "credentials" VALUES('a43074a79454cc6da9f2431bc10f6ea2941c2d0d8da14243fb37f3bd13677553','c48a8f7cd843104863755ec0fd6d6d85ff991b72b276847b83006f8f339af252','{"issuer": "http://127.0.0.1:36211", "name": "Bo", "email": "bo@example.org", "groups": ["data team"]}','Deploy job',1799510936,1802102936);
CREATE TABLE drafts (
	upload VARCHAR(32) NOT NULL,
	review VARCHAR(32) NOT NULL,
	revision INTEGER NOT NULL,
	PRIMARY KEY (upload),
	FOREIGN KEY(upload) REFERENCES uploads ("key") ON DELETE CASCADE,
	FOREIGN KEY(review) REFERENCES reviews ("key") ON DELETE CASCADE
);
INSERT INTO "drafts" VALUES('8edef1dff931d57b1ad5065ea68148a2','r033440b3b2f95d3f943cdf1111fb8af',1);
INSERT INTO "drafts" VALUES('draft5f63b2412a3221a9dbadd073079','r033440b3b2f95d3f943cdf1111fb8af',3);
CREATE TABLE files (
	upload VARCHAR(32) NOT NULL,
	path TEXT NOT NULL,
	original BLOB NOT NULL,
	edited BLOB,
	PRIMARY KEY (upload, path),
	FOREIGN KEY(upload) REFERENCES uploads ("key") ON DELETE CASCADE
);
INSERT INTO "files" VALUES('3b1839203822d1d9a7a0113725de7c26','greet.yaml',CAST('steps:
  - id: greet
    run: echo hello
' AS BLOB),CAST('steps:
  - id: greet
    run: echo edited
' AS BLOB));
INSERT INTO "files" VALUES('14d0385dfd2c329be03ab50169b3c3d9','shared.yaml',CAST('env:
  - TIER: gold
' AS BLOB),NULL);
INSERT INTO "files" VALUES('14d0385dfd2c329be03ab50169b3c3d9','backup.yaml',CAST('steps:
  - name: archive
    command: tar czf backup.tgz data
' AS BLOB),NULL);
INSERT INTO "files" VALUES('d2d86fe3235ddadf600e1237fb0d16dc','windows.yaml',X'FFFE730074006500700073003A000D000A00200020002D002000690064003A00200072006500730075006D0065000D000A002000200020002000720075006E003A0020006500630068006F0020007200E900730075006D00E9000D000A00',NULL);
INSERT INTO "files" VALUES('8edef1dff931d57b1ad5065ea68148a2','base.yaml',CAST('env:
  - REGION: eu-west-1
handler_on:
  failure:
    run: ./page-on-call.sh
' AS BLOB),NULL);
INSERT INTO "files" VALUES('8edef1dff931d57b1ad5065ea68148a2','nightly.yaml',CAST('timeout_sec: 7200
env:
  - BUCKET: nightly-exports
defaults:
  timeout_sec: 913
actions:
  report.send:
    input_schema:
      type: object
      properties:
        recipient: {type: string}
    template:
      run: ./send.sh {{ .input.recipient }}
steps:
  - id: extract
    run: ./extract.sh --source orders
    timeout_sec: 317
    env:
      - BATCH_SIZE: "4096"
  - id: notify
    action: http.request
    depends: extract
    with:
      method: POST
      url: https://hooks.example.com/nightly
  - id: report
    action: report.send
    depends: extract
    with:
      recipient: finance-team
  - id: regions
    depends: extract
    foreach:
      items: [eu, us]
      as: region
      steps:
        - id: warm_cache
          run: ./warm.sh ${foreach.region}
  - id: legacy_export
    run: python legacy.py --format xml
  - run: ./cleanup.sh --older-than 30d
' AS BLOB),NULL);
INSERT INTO "files" VALUES('8edef1dff931d57b1ad5065ea68148a2','orders.yaml',CAST('name: orders
defaults:
  retry:
    maxAttempts: 7
    delayMs: 500
input:
  type: httpPolling
  schedule: "*/15 * * * *"
  endpoint: https://shop.example.com/orders
filters:
  - type: mapping
    mappings:
      - source: id
        target: orderId
output:
  type: httpRequest
  endpoint: https://erp.example.com/orders
  method: POST
' AS BLOB),NULL);
INSERT INTO "files" VALUES('draft5f63b2412a3221a9dbadd073079','base.yaml',CAST('env:
  - REGION: eu-west-1
handler_on:
  failure:
    run: ./page-on-call.sh
' AS BLOB),NULL);
INSERT INTO "files" VALUES('draft5f63b2412a3221a9dbadd073079','nightly.yaml',CAST('timeout_sec: 7200
env:
  - BUCKET: nightly-exports
defaults:
  timeout_sec: 913
actions:
  report.send:
    input_schema:
      type: object
      properties:
        recipient: {type: string}
    template:
      run: ./send.sh {{ .input.recipient }}
steps:
  - run: df -h /data
  - run: mkdir -p /data/out
  - id: extract
    run: ./extract.sh --source orders
    timeout_sec: 619
    env:
      - BATCH_SIZE: "4096"
  - id: call_webhook
    action: http.request
    depends: extract
    with:
      method: POST
      url: https://hooks.example.com/nightly
  - id: report
    action: report.send
    depends: extract
    with:
      recipient: finance-team
  - id: regions
    depends: extract
    foreach:
      items: [eu, us]
      as: region
      steps:
        - id: warm_cache
          run: ./warm.sh ${foreach.region}
  - run: ./cleanup.sh --older-than 30d
' AS BLOB),CAST('timeout_sec: 7200
env:
  - BUCKET: nightly-exports
defaults:
  timeout_sec: 913
actions:
  report.send:
    input_schema:
      type: object
      properties:
        recipient: {type: string}
    template:
      run: ./send.sh {{ .input.recipient }}
steps:
  - run: df -h /data
  - run: mkdir -p /data/out
  - id: extract
    run: ./extract.sh --source orders
    timeout_sec: 619
    env:
      - BATCH_SIZE: "4096"
  - id: call_webhook
    action: http.request
    depends: extract
    with:
      method: POST
      url: https://hooks.example.com/nightly
  - id: report
    action: report.send
    depends: extract
    with:
      recipient: finance-team
  - id: regions
    depends: extract
    foreach:
      items: [eu, us]
      as: region
      steps:
        - id: warm_cache
          run: ./warm.sh ${foreach.region}
  - run: ./cleanup.sh --older-than 90d
' AS BLOB));
INSERT INTO "files" VALUES('draft5f63b2412a3221a9dbadd073079','orders.yaml',CAST('name: orders
defaults:
  retry:
    maxAttempts: 7
    delayMs: 500
input:
  type: httpPolling
  schedule: "*/15 * * * *"
  endpoint: https://shop.example.com/orders
filters:
  - type: set
    target: currency
    value: EUR
  - type: mapping
    mappings:
      - source: id
        target: orderId
output:
  type: httpRequest
  endpoint: https://erp.example.com/orders
  method: POST
' AS BLOB),NULL);
INSERT INTO "files" VALUES('c23708fbbf9059b5a269fb9b8997a313','signed-in.yaml',CAST('steps:
  - id: greet
    run: echo hello
' AS BLOB),NULL);
CREATE TABLE links (
	token VARCHAR(32) NOT NULL,
	review VARCHAR(32) NOT NULL,
	role VARCHAR(16) NOT NULL,
	PRIMARY KEY (token),
	FOREIGN KEY(review) REFERENCES reviews ("key") ON DELETE CASCADE
);
INSERT INTO "links" VALUES('a13f23923ab73c89dc096d36dc0e28d0','r033440b3b2f95d3f943cdf1111fb8af','viewer');
INSERT INTO "links" VALUES('b058bc919f9047f253b00b8eb6f8d1f6','r033440b3b2f95d3f943cdf1111fb8af','commenter');
INSERT INTO "links" VALUES('91d6116e43747fb958169cee430d7e78','r033440b3b2f95d3f943cdf1111fb8af','owner');
CREATE TABLE members (
	person VARCHAR(64) NOT NULL,
	link VARCHAR(32) NOT NULL,
	opened_at BIGINT NOT NULL,
	PRIMARY KEY (person, link),
	FOREIGN KEY(link) REFERENCES links (token) ON DELETE CASCADE
);
INSERT INTO "members" VALUES('a6ccc063c6a17a987cbab74c0fabafc33aa03e21c6e1a24c3dc89090d1f4b528','91d6116e43747fb958169cee430d7e78',1799510912);
INSERT INTO "members" VALUES('9cc29ca1899fa8fc69d1bc1cdec138ecce34c39bacb80b21317f0b7806ae8c56','b058bc919f9047f253b00b8eb6f8d1f6',1799510912);
INSERT INTO "members" VALUES('dd51aef1577207dff4dd515ce64db0237f4ada83b4c22ea417ba28bcb3f11b8a','a13f23923ab73c89dc096d36dc0e28d0',1799510912);
CREATE TABLE participants (
	review VARCHAR(32) NOT NULL,
	person VARCHAR(64) NOT NULL,
	name TEXT,
	seen_at BIGINT NOT NULL, markings BIGINT DEFAULT '0' NOT NULL,
	PRIMARY KEY (review, person),
	FOREIGN KEY(review) REFERENCES reviews ("key") ON DELETE CASCADE
);
INSERT INTO "participants" VALUES('r033440b3b2f95d3f943cdf1111fb8af','a6ccc063c6a17a987cbab74c0fabafc33aa03e21c6e1a24c3dc89090d1f4b528','Olivia',1799510925,0);
INSERT INTO "participants" VALUES('r033440b3b2f95d3f943cdf1111fb8af','9cc29ca1899fa8fc69d1bc1cdec138ecce34c39bacb80b21317f0b7806ae8c56','Chloé',0,4);
INSERT INTO "participants" VALUES('r033440b3b2f95d3f943cdf1111fb8af','dd51aef1577207dff4dd515ce64db0237f4ada83b4c22ea417ba28bcb3f11b8a','Victor',1799510925,0);
CREATE TABLE reviews (
	"key" VARCHAR(32) NOT NULL,
	title TEXT NOT NULL,
	latest INTEGER NOT NULL,
	cursor BIGINT NOT NULL,
	embed VARCHAR(32),
	presenter VARCHAR(64),
	presented TEXT,
	PRIMARY KEY ("key"),
	UNIQUE (embed)
);
INSERT INTO "reviews" VALUES('r033440b3b2f95d3f943cdf1111fb8af','Nightly export changes',3,29,'51ba85e9b2522a7dae13f928d3b41aec','a6ccc063c6a17a987cbab74c0fabafc33aa03e21c6e1a24c3dc89090d1f4b528','graph?rev=3&w=nightly.yaml&step=extract');
CREATE TABLE revisions (
	review VARCHAR(32) NOT NULL,
	number INTEGER NOT NULL,
	author TEXT,
	note TEXT NOT NULL,
	created_at BIGINT NOT NULL,
	digests JSON NOT NULL,
	base TEXT,
	engine VARCHAR(32),
	silenced JSON NOT NULL,
	skipped JSON NOT NULL,
	PRIMARY KEY (review, number),
	FOREIGN KEY(review) REFERENCES reviews ("key") ON DELETE CASCADE
);
INSERT INTO "revisions" VALUES('r033440b3b2f95d3f943cdf1111fb8af',1,'Olivia','',1799510912,'{"base.yaml": "c1590d02e714da61177384ff39910d0b5e060a07450a83cd84f5ba7adf5ea048", "nightly.yaml": "384abacfb7ed757d10a5fdfc48f130f8e8b06afcf518feff5180bd3f19319f58", "orders.yaml": "a36b04fe6df972b7732abd10a31722c0493d839dc17377236dd474ee4ed5ad47"}','base.yaml',NULL,'[]','{}');
INSERT INTO "revisions" VALUES('r033440b3b2f95d3f943cdf1111fb8af',2,'Olivia','Raise the timeout and rename a step',1799510925,'{"base.yaml": "c1590d02e714da61177384ff39910d0b5e060a07450a83cd84f5ba7adf5ea048", "nightly.yaml": "6da99c1d876d936069a2e44c9373e9e27df4c5e276f1ecbe9b6928c7c37f04f9", "orders.yaml": "a36b04fe6df972b7732abd10a31722c0493d839dc17377236dd474ee4ed5ad47"}','base.yaml',NULL,'[]','{}');
INSERT INTO "revisions" VALUES('r033440b3b2f95d3f943cdf1111fb8af',3,'Olivia','Insert steps and drop the XML export',1799510925,'{"base.yaml": "c1590d02e714da61177384ff39910d0b5e060a07450a83cd84f5ba7adf5ea048", "nightly.yaml": "1323acb6d7d315dd55997f869233364e36a0a3336074b03bbe447f2fa5e0eb50", "orders.yaml": "73cd6652581b1edb04079dceb617f0ea55bf1e2a0b431249ab7717d3c701ca7c"}','base.yaml',NULL,'[]','{}');
CREATE TABLE threads (
	review VARCHAR(32) NOT NULL,
	id VARCHAR(32) NOT NULL,
	revision INTEGER NOT NULL,
	place JSON NOT NULL,
	resolver VARCHAR(64),
	PRIMARY KEY (review, id),
	FOREIGN KEY(review) REFERENCES reviews ("key") ON DELETE CASCADE
);
INSERT INTO "threads" VALUES('r033440b3b2f95d3f943cdf1111fb8af','995cf374f2a406ccb56679f9667b2572',1,'[]',NULL);
INSERT INTO "threads" VALUES('r033440b3b2f95d3f943cdf1111fb8af','05a6bd17db6c0be5021ea380af957da4',1,'["nightly.yaml", "", ""]',NULL);
INSERT INTO "threads" VALUES('r033440b3b2f95d3f943cdf1111fb8af','7304008447e9372a73b1058dc1b1f315',1,'["nightly.yaml", "", "env.BUCKET"]',NULL);
INSERT INTO "threads" VALUES('r033440b3b2f95d3f943cdf1111fb8af','de430f42d69b7c35ded9215dc7b5c4ee',1,'["nightly.yaml", "extract", ""]',NULL);
INSERT INTO "threads" VALUES('r033440b3b2f95d3f943cdf1111fb8af','0480022ea3615291a8ff0fe8482a8ad7',1,'["nightly.yaml", "extract", "timeout_sec"]','a6ccc063c6a17a987cbab74c0fabafc33aa03e21c6e1a24c3dc89090d1f4b528');
INSERT INTO "threads" VALUES('r033440b3b2f95d3f943cdf1111fb8af','07195a7931372b2c311fa9fd394ba5a0',1,'["nightly.yaml", "extract", "env.BATCH_SIZE"]',NULL);
INSERT INTO "threads" VALUES('r033440b3b2f95d3f943cdf1111fb8af','311d23391afa591c370cff12b4c76882',1,'["nightly.yaml", "notify", "with.url"]',NULL);
INSERT INTO "threads" VALUES('r033440b3b2f95d3f943cdf1111fb8af','3facd62fc21d671e607a3ade2e4298ac',1,'["nightly.yaml", "report", "input.recipient"]',NULL);
INSERT INTO "threads" VALUES('r033440b3b2f95d3f943cdf1111fb8af','72884322e75d021b76fada2aa285de68',1,'["nightly.yaml", "cmd_6", ""]',NULL);
INSERT INTO "threads" VALUES('r033440b3b2f95d3f943cdf1111fb8af','104c08e2f2b27ac77a05bcddf6fc6776',1,'["nightly.yaml", "on:failure", ""]',NULL);
INSERT INTO "threads" VALUES('r033440b3b2f95d3f943cdf1111fb8af','5f7f0df021810a3b058351990ccec997',1,'["nightly.yaml", "regions/warm_cache", ""]',NULL);
INSERT INTO "threads" VALUES('r033440b3b2f95d3f943cdf1111fb8af','f4add14faa7ff401fd3ad2322e411126',1,'["nightly.yaml", "legacy_export", ""]',NULL);
INSERT INTO "threads" VALUES('r033440b3b2f95d3f943cdf1111fb8af','c12931a91a7536a2e9b926cf9ecb3609',1,'["orders.yaml", "filters.0", ""]',NULL);
INSERT INTO "threads" VALUES('r033440b3b2f95d3f943cdf1111fb8af','b0d9f660e543deb7370e149f21059597',1,'["orders.yaml", "output", "retry.maxAttempts"]',NULL);
INSERT INTO "threads" VALUES('r033440b3b2f95d3f943cdf1111fb8af','53e7e9da146aabb2713267cae8695979',2,'["nightly.yaml", "call_webhook", ""]',NULL);
CREATE TABLE uploads (
	"key" VARCHAR(32) NOT NULL,
	owner VARCHAR(64) NOT NULL,
	title TEXT NOT NULL,
	version VARCHAR(32) NOT NULL,
	base TEXT,
	engine VARCHAR(32),
	silenced JSON NOT NULL,
	skipped JSON NOT NULL,
	expires_at BIGINT NOT NULL,
	PRIMARY KEY ("key")
);
INSERT INTO "uploads" VALUES('3b1839203822d1d9a7a0113725de7c26','5879014ac70ce14c2d9e2df1f0d3964d6d154c542d0c3b47d8939060485be630','greet.yaml','30a761cb6f08795756b33d29f050a1bb',NULL,NULL,'[]','{}',1800115710);
INSERT INTO "uploads" VALUES('14d0385dfd2c329be03ab50169b3c3d9','5879014ac70ce14c2d9e2df1f0d3964d6d154c542d0c3b47d8939060485be630','backup.yaml','9098afea034972975bf268b18ed2c106','shared.yaml','dagu-2.5','["one-step-default"]','{"README.md": "Markdown with no workflow example", "compose.yaml": "YAML that is not a workflow"}',1800115710);
INSERT INTO "uploads" VALUES('d2d86fe3235ddadf600e1237fb0d16dc','5879014ac70ce14c2d9e2df1f0d3964d6d154c542d0c3b47d8939060485be630','windows.yaml','890e204ce661118c661679dbb12c75c4',NULL,NULL,'[]','{}',1800115710);
INSERT INTO "uploads" VALUES('8edef1dff931d57b1ad5065ea68148a2','a6ccc063c6a17a987cbab74c0fabafc33aa03e21c6e1a24c3dc89090d1f4b528','nightly.yaml and 1 more','4f05cbf9bcb37378c98dea36dc0c6da1','base.yaml',NULL,'[]','{}',1800115711);
INSERT INTO "uploads" VALUES('draft5f63b2412a3221a9dbadd073079','a6ccc063c6a17a987cbab74c0fabafc33aa03e21c6e1a24c3dc89090d1f4b528','Nightly export changes, draft from revision 3','b3c6326b7a3507ace9e2355e4a6f44c2','base.yaml',NULL,'[]','{}',1800115725);
INSERT INTO "uploads" VALUES('c23708fbbf9059b5a269fb9b8997a313','a32525c5971761bfe33b25228fcedd94cab506b36a74a99a588310256578abc8','signed-in.yaml','e24d952eb9ebcbae0c3be64334b06335',NULL,NULL,'[]','{}',1800115736);
CREATE TABLE usage (
	bytes BIGINT,
	id INTEGER NOT NULL,
	PRIMARY KEY (id)
);
INSERT INTO "usage" VALUES(12415,1);
CREATE TABLE verdicts (
	review VARCHAR(32) NOT NULL,
	person VARCHAR(64) NOT NULL,
	revision INTEGER NOT NULL,
	kind VARCHAR(16) NOT NULL,
	body TEXT NOT NULL,
	created_at BIGINT NOT NULL,
	PRIMARY KEY (review, person, revision),
	FOREIGN KEY(review) REFERENCES reviews ("key") ON DELETE CASCADE
);
INSERT INTO "verdicts" VALUES('r033440b3b2f95d3f943cdf1111fb8af','9cc29ca1899fa8fc69d1bc1cdec138ecce34c39bacb80b21317f0b7806ae8c56',1,'request-changes','Raise the extract timeout first.',1799510924);
INSERT INTO "verdicts" VALUES('r033440b3b2f95d3f943cdf1111fb8af','9cc29ca1899fa8fc69d1bc1cdec138ecce34c39bacb80b21317f0b7806ae8c56',3,'approve','Ready to merge.',1799510925);
CREATE TABLE viewed (
	review VARCHAR(32) NOT NULL,
	person VARCHAR(64) NOT NULL,
	id VARCHAR(64) NOT NULL,
	revision INTEGER NOT NULL,
	place JSON NOT NULL,
	PRIMARY KEY (review, person, id),
	FOREIGN KEY(review) REFERENCES reviews ("key") ON DELETE CASCADE
);
INSERT INTO "viewed" VALUES('r033440b3b2f95d3f943cdf1111fb8af','9cc29ca1899fa8fc69d1bc1cdec138ecce34c39bacb80b21317f0b7806ae8c56','9e6f3b9aa2ff8edab8a46a9857dbe623694d22d3a72c5f29fa2b5c93368b4dea',1,'["nightly.yaml", "on:failure", ""]');
INSERT INTO "viewed" VALUES('r033440b3b2f95d3f943cdf1111fb8af','9cc29ca1899fa8fc69d1bc1cdec138ecce34c39bacb80b21317f0b7806ae8c56','0976b038ad4c6256f8d8fae2957eb8ecb769dbfc6d214dc4a13e0a42ab18c0ef',1,'["nightly.yaml", "extract", ""]');
INSERT INTO "viewed" VALUES('r033440b3b2f95d3f943cdf1111fb8af','9cc29ca1899fa8fc69d1bc1cdec138ecce34c39bacb80b21317f0b7806ae8c56','1b96e52fd19da1f369ed334934089fb3f933c9a5bd50484993f75cbc5bcb1dab',1,'["orders.yaml", "input", ""]');
INSERT INTO "viewed" VALUES('r033440b3b2f95d3f943cdf1111fb8af','9cc29ca1899fa8fc69d1bc1cdec138ecce34c39bacb80b21317f0b7806ae8c56','1f55c7243e316030c2f4454a5a576c52be5cf2c0e6f47cb785f8df45bed872a4',3,'["nightly.yaml", "report", ""]');
CREATE INDEX ix_uploads_expires_at ON uploads (expires_at);
CREATE INDEX ix_uploads_owner ON uploads (owner);
CREATE INDEX ix_links_review ON links (review);
CREATE INDEX ix_members_link ON members (link);
CREATE INDEX ix_drafts_review ON drafts (review);
CREATE INDEX ix_credentials_expires_at ON credentials (expires_at);
CREATE INDEX ix_credentials_person ON credentials (person);
COMMIT;
