-- An outbox of schema version 1, from pg_dump --inserts.
CREATE SCHEMA fixture_v1;
CREATE TYPE fixture_v1.river_job_state AS ENUM (
    'available',
    'cancelled',
    'completed',
    'discarded',
    'pending',
    'retryable',
    'running',
    'scheduled'
);
CREATE FUNCTION fixture_v1.river_job_state_in_bitmask(bitmask bit, state fixture_v1.river_job_state) RETURNS boolean
    LANGUAGE sql IMMUTABLE
    AS $$
    SELECT CASE state
        WHEN 'available' THEN get_bit(bitmask, 7)
        WHEN 'cancelled' THEN get_bit(bitmask, 6)
        WHEN 'completed' THEN get_bit(bitmask, 5)
        WHEN 'discarded' THEN get_bit(bitmask, 4)
        WHEN 'pending'   THEN get_bit(bitmask, 3)
        WHEN 'retryable' THEN get_bit(bitmask, 2)
        WHEN 'running'   THEN get_bit(bitmask, 1)
        WHEN 'scheduled' THEN get_bit(bitmask, 0)
        ELSE 0
    END = 1;
$$;
CREATE TABLE fixture_v1.bird_outbox_entries (
    key text NOT NULL,
    state text NOT NULL,
    wire_key text NOT NULL,
    place bigint NOT NULL,
    method text NOT NULL,
    path text NOT NULL,
    content_type text NOT NULL,
    digest text NOT NULL,
    ids text DEFAULT 'null'::text NOT NULL,
    failure text DEFAULT 'null'::text NOT NULL,
    attempts bigint DEFAULT 0 NOT NULL,
    in_doubt_since bigint DEFAULT 0 NOT NULL,
    created_at bigint NOT NULL,
    changed_at bigint NOT NULL,
    notify_at bigint DEFAULT 0 NOT NULL,
    body bytea
);
CREATE TABLE fixture_v1.bird_outbox_requests (
    wire_key text NOT NULL,
    queue text NOT NULL,
    batch_size bigint NOT NULL,
    job_id bigint NOT NULL,
    due_at bigint NOT NULL,
    lease text DEFAULT ''::text NOT NULL,
    in_doubt_since bigint NOT NULL,
    earlier_doubt bigint DEFAULT 0 NOT NULL,
    attempts bigint NOT NULL,
    failure text NOT NULL
);
CREATE TABLE fixture_v1.bird_outbox_version (
    version bigint NOT NULL
);
CREATE TABLE fixture_v1.river_job (
    id bigint NOT NULL,
    state fixture_v1.river_job_state DEFAULT 'available'::fixture_v1.river_job_state NOT NULL,
    attempt smallint DEFAULT 0 NOT NULL,
    max_attempts smallint DEFAULT 25 NOT NULL,
    attempted_at timestamp with time zone,
    created_at timestamp with time zone DEFAULT now() NOT NULL,
    finalized_at timestamp with time zone,
    scheduled_at timestamp with time zone DEFAULT now() NOT NULL,
    priority smallint DEFAULT 1 NOT NULL,
    args jsonb NOT NULL,
    attempted_by text[],
    errors jsonb[],
    kind text NOT NULL,
    metadata jsonb DEFAULT '{}'::jsonb NOT NULL,
    queue text DEFAULT 'default'::text NOT NULL,
    tags character varying(255)[] DEFAULT '{}'::character varying[] NOT NULL,
    unique_key bytea,
    unique_states bit(8),
    CONSTRAINT finalized_or_finalized_at_null CHECK ((((finalized_at IS NULL) AND (state <> ALL (ARRAY['cancelled'::fixture_v1.river_job_state, 'completed'::fixture_v1.river_job_state, 'discarded'::fixture_v1.river_job_state]))) OR ((finalized_at IS NOT NULL) AND (state = ANY (ARRAY['cancelled'::fixture_v1.river_job_state, 'completed'::fixture_v1.river_job_state, 'discarded'::fixture_v1.river_job_state]))))),
    CONSTRAINT kind_length CHECK (((char_length(kind) > 0) AND (char_length(kind) < 128))),
    CONSTRAINT max_attempts_is_positive CHECK ((max_attempts > 0)),
    CONSTRAINT priority_in_range CHECK (((priority >= 1) AND (priority <= 4))),
    CONSTRAINT queue_length CHECK (((char_length(queue) > 0) AND (char_length(queue) < 128)))
);
CREATE SEQUENCE fixture_v1.river_job_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE fixture_v1.river_job_id_seq OWNED BY fixture_v1.river_job.id;
CREATE UNLOGGED TABLE fixture_v1.river_leader (
    elected_at timestamp with time zone NOT NULL,
    expires_at timestamp with time zone NOT NULL,
    leader_id text NOT NULL,
    name text DEFAULT 'default'::text NOT NULL,
    CONSTRAINT leader_id_length CHECK (((char_length(leader_id) > 0) AND (char_length(leader_id) < 128))),
    CONSTRAINT name_length CHECK ((name = 'default'::text))
);
CREATE TABLE fixture_v1.river_migration (
    line text NOT NULL,
    version bigint NOT NULL,
    created_at timestamp with time zone DEFAULT now() NOT NULL,
    CONSTRAINT line_length CHECK (((char_length(line) > 0) AND (char_length(line) < 128))),
    CONSTRAINT version_gte_1 CHECK ((version >= 1))
);
CREATE TABLE fixture_v1.river_notification (
    id bigint NOT NULL,
    created_at timestamp with time zone DEFAULT now() NOT NULL,
    payload text NOT NULL,
    topic text NOT NULL,
    CONSTRAINT topic_length CHECK (((length(topic) > 0) AND (length(topic) < 128)))
);
CREATE SEQUENCE fixture_v1.river_notification_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE fixture_v1.river_notification_id_seq OWNED BY fixture_v1.river_notification.id;
CREATE TABLE fixture_v1.river_queue (
    name text NOT NULL,
    created_at timestamp with time zone DEFAULT now() NOT NULL,
    metadata jsonb DEFAULT '{}'::jsonb NOT NULL,
    paused_at timestamp with time zone,
    updated_at timestamp with time zone DEFAULT CURRENT_TIMESTAMP NOT NULL
);
ALTER TABLE ONLY fixture_v1.river_job ALTER COLUMN id SET DEFAULT nextval('fixture_v1.river_job_id_seq'::regclass);
ALTER TABLE ONLY fixture_v1.river_notification ALTER COLUMN id SET DEFAULT nextval('fixture_v1.river_notification_id_seq'::regclass);
INSERT INTO fixture_v1.bird_outbox_entries VALUES ('unresolved', 'unresolved', 'unresolved', 1, 'POST', '/v1/email/messages', 'application/json', 'e3800f0e837b56513d1f5810cf8b9ca9d99217e6c29f917447cb484f5d5f8c9a', 'null', '{"message":"idempotency key has expired, or is about to; Bird lists no proof that it took effect"}', 2, 1798135644770, 1798135644709, 1798146504846, 0, '\x7b2266726f6d223a2273686f7040796f7572646f6d61696e2e636f6d222c22746f223a5b2264656c6976657265642b756e7265736f6c766564406d657373616765626972642e646576225d2c227375626a656374223a22466f7220756e7265736f6c766564222c2274657874223a2248656c6c6f2e222c227265666572656e6365223a22756e7265736f6c766564227d');
INSERT INTO fixture_v1.bird_outbox_entries VALUES ('accepted', 'accepted', 'accepted', 1, 'POST', '/v1/email/messages', 'application/json', 'd46fa23adee64346136104061a55b6cffb5ce3ff16dfdc4a081931b00c9b2da4', '["em_226ht7bwqgv6pa6ps54xk3xqq2"]', 'null', 1, 0, 1798146504868, 1798146504896, 0, NULL);
INSERT INTO fixture_v1.bird_outbox_entries VALUES ('not an address', 'rejected', 'not an address', 1, 'POST', '/v1/email/messages', 'application/json', 'd9dd09038119d63db827ca2e09454fb3276a0bc7060d8d616eaddc26179b1cbc', 'null', '{"message":"bird: POST /v1/email/messages: outcome rejected after 1 attempt (key \"not an address\"): 422 E01001 ValidationError (req_4c8eeswgx434ykag55yshey23a): The request was refused; see the details. [to[0]: is not a usable address]","status_code":422,"code":"E01001","request_id":"req_4c8eeswgx434ykag55yshey23a","details":[{"param":"to[0]","message":"is not a usable address"}]}', 1, 0, 1798146504870, 1798146504896, 0, '\x7b2266726f6d223a2273686f7040796f7572646f6d61696e2e636f6d222c22746f223a5b2264656c6976657265642b6e6f7420616e2061646472657373406d657373616765626972642e646576225d2c227375626a656374223a22466f72206e6f7420616e2061646472657373222c2274657874223a2248656c6c6f2e222c227265666572656e6365223a226e6f7420616e2061646472657373227d');
INSERT INTO fixture_v1.bird_outbox_entries VALUES ('doubted', 'pending', 'doubted', 1, 'POST', '/v1/email/messages', 'application/json', 'c9c941d837d49b9411f22e4a2558e23a71ff1a73a8bb2878fc6e81abd2f50ab5', 'null', 'null', 0, 0, 1798146504919, 1798146504919, 0, '\x7b2266726f6d223a2273686f7040796f7572646f6d61696e2e636f6d222c22746f223a5b2264656c6976657265642b646f7562746564406d657373616765626972642e646576225d2c227375626a656374223a22466f7220646f7562746564222c2274657874223a2248656c6c6f2e222c227265666572656e6365223a22646f7562746564227d');
INSERT INTO fixture_v1.bird_outbox_entries VALUES ('waiting', 'pending', 'waiting', 1, 'POST', '/v1/email/messages', 'application/json', 'ddb4df1b054e4afcd694ec0ff1aa8ee9e3f54239bfa68af850904afa6ed2744a', 'null', 'null', 0, 0, 1798146505011, 1798146505011, 0, '\x7b2266726f6d223a2273686f7040796f7572646f6d61696e2e636f6d222c22746f223a5b2264656c6976657265642b77616974696e67406d657373616765626972642e646576225d2c227375626a656374223a22466f722077616974696e67222c2274657874223a2248656c6c6f2e222c227265666572656e6365223a2277616974696e67227d');
INSERT INTO fixture_v1.bird_outbox_entries VALUES ('notice/000', 'pending', '052c017a-86a3-4a7f-b84b-9c7e27eb23e5', 1, 'POST', '/v1/email/messages', 'application/json', '0dd8f6c1bb5343d6973397f665e4404d81704c7f23d52bbd40c0b2af3d987a4c', 'null', 'null', 0, 0, 1798146505014, 1798146505014, 0, '\x7b2266726f6d223a2273686f7040796f7572646f6d61696e2e636f6d222c22746f223a5b2264656c6976657265642b30406d657373616765626972642e646576225d2c227375626a656374223a22466f722030222c2274657874223a2248656c6c6f2e222c227265666572656e6365223a226e6f746963652f303030227d');
INSERT INTO fixture_v1.bird_outbox_entries VALUES ('notice/001', 'pending', '052c017a-86a3-4a7f-b84b-9c7e27eb23e5', 2, 'POST', '/v1/email/messages', 'application/json', '1f7f24feb1f8a1ece94786e887a59d692579292255437d67f4ae79f4651e28e1', 'null', 'null', 0, 0, 1798146505014, 1798146505014, 0, '\x7b2266726f6d223a2273686f7040796f7572646f6d61696e2e636f6d222c22746f223a5b2264656c6976657265642b31406d657373616765626972642e646576225d2c227375626a656374223a22466f722031222c2274657874223a2248656c6c6f2e222c227265666572656e6365223a226e6f746963652f303031227d');
INSERT INTO fixture_v1.bird_outbox_entries VALUES ('call', 'pending', 'call', 1, 'POST', '/v1/voice/calls', 'application/json', 'f78f46fbf8c76dabb5d2ef710379a393aa35d04fb98ba20b4e3365ec809a70ab', 'null', 'null', 0, 0, 1798146505017, 1798146505017, 0, '\x7b2266726f6d223a222b3132303235353530313433222c22746f223a222b3132303235353530313738222c2273657175656e6365223a7b22656e7472795f6e6f64655f6964223a227374617274222c22747269676765725f64617461223a7b7d2c22646566696e6974696f6e223a7b22736368656d615f76657273696f6e223a312c2265787072657373696f6e5f656e7669726f6e6d656e74223a22626972642e63656c2e7631222c226e6f646573223a5b7b22636f6e666967223a7b7d2c22636f6e6e656374696f6e73223a7b226576656e74223a7b226e6f64655f6964223a22736179222c22706f7274223a22696e707574227d7d2c226964223a227374617274222c22696e707574223a7b7d2c2274797065223a22747269676765722e73746172745f63616c6c222c22747970655f76657273696f6e223a317d2c7b22636f6e666967223a7b7d2c22636f6e6e656374696f6e73223a7b226e657874223a7b226e6f64655f6964223a22656e64222c22706f7274223a22696e707574227d7d2c226964223a22736179222c22696e707574223a7b226c616e6775616765223a22656e2d5553222c2274657874223a22596f7572206f726465722069732072656164792e227d2c2274797065223a22766f6963652e736179222c22747970655f76657273696f6e223a317d2c7b22636f6e666967223a7b22726561736f6e223a2273706f6b656e222c22737461747573223a22737563636565646564227d2c226964223a22656e64222c22696e707574223a7b226f7574707574223a7b7d7d2c2274797065223a226c6f6769632e65786974222c22747970655f76657273696f6e223a317d5d7d7d7d');
INSERT INTO fixture_v1.bird_outbox_requests VALUES ('doubted', 'bird_outbox_email', 0, 0, 1798149255080, '', 1798146504975, 0, 1, '{"message":"bird: POST /v1/email/messages: outcome unknown after 1 attempt (key \"doubted\"; resend it unchanged before 00:03 UTC): Post \"http://127.0.0.1:43763/v1/email/messages\": EOF"}');
INSERT INTO fixture_v1.bird_outbox_requests VALUES ('waiting', 'bird_outbox_email', 0, 6, 1798146505012, '', 0, 0, 0, 'null');
INSERT INTO fixture_v1.bird_outbox_requests VALUES ('052c017a-86a3-4a7f-b84b-9c7e27eb23e5', 'bird_outbox_batch', 2, 7, 1798146505015, '', 0, 0, 0, 'null');
INSERT INTO fixture_v1.bird_outbox_requests VALUES ('call', 'bird_outbox_other', 0, 8, 1798146505018, '', 0, 0, 0, 'null');
INSERT INTO fixture_v1.bird_outbox_version VALUES (1);
INSERT INTO fixture_v1.river_job VALUES (5, 'completed', 1, 1, '2026-12-25 21:08:24.972001+00', '2026-12-25 21:08:24.919711+00', '2026-12-25 21:08:24.976826+00', '2026-12-25 21:08:24.919711+00', 2, '{"wire_key": "doubted"}', '{vm_2026_12_25T21_08_24_950392}', NULL, 'bird_outbox', '{}', 'bird_outbox_email', '{}', NULL, NULL);
INSERT INTO fixture_v1.river_job VALUES (6, 'available', 0, 1, NULL, '2026-12-25 21:08:25.011529+00', NULL, '2026-12-25 21:08:25.011529+00', 2, '{"wire_key": "waiting"}', NULL, NULL, 'bird_outbox', '{}', 'bird_outbox_email', '{}', NULL, NULL);
INSERT INTO fixture_v1.river_job VALUES (7, 'available', 0, 1, NULL, '2026-12-25 21:08:25.015014+00', NULL, '2026-12-25 21:08:25.015014+00', 2, '{"wire_key": "052c017a-86a3-4a7f-b84b-9c7e27eb23e5"}', NULL, NULL, 'bird_outbox', '{}', 'bird_outbox_batch', '{}', NULL, NULL);
INSERT INTO fixture_v1.river_job VALUES (8, 'available', 0, 1, NULL, '2026-12-25 21:08:25.017189+00', NULL, '2026-12-25 21:08:25.017189+00', 2, '{"wire_key": "call"}', NULL, NULL, 'bird_outbox', '{}', 'bird_outbox_other', '{}', NULL, NULL);
INSERT INTO fixture_v1.river_migration VALUES ('main', 1, '2026-12-25 21:08:24.632552+00');
INSERT INTO fixture_v1.river_migration VALUES ('main', 2, '2026-12-25 21:08:24.639107+00');
INSERT INTO fixture_v1.river_migration VALUES ('main', 3, '2026-12-25 21:08:24.653513+00');
INSERT INTO fixture_v1.river_migration VALUES ('main', 4, '2026-12-25 21:08:24.655412+00');
INSERT INTO fixture_v1.river_migration VALUES ('main', 5, '2026-12-25 21:08:24.660582+00');
INSERT INTO fixture_v1.river_migration VALUES ('main', 6, '2026-12-25 21:08:24.676719+00');
INSERT INTO fixture_v1.river_migration VALUES ('main', 7, '2026-12-25 21:08:24.684672+00');
INSERT INTO fixture_v1.river_migration VALUES ('main', 8, '2026-12-25 21:08:24.695446+00');
INSERT INTO fixture_v1.river_queue VALUES ('bird_outbox_large', '2026-12-25 21:08:24.754217+00', '{}', NULL, '2026-12-25 21:08:24.957089+00');
INSERT INTO fixture_v1.river_queue VALUES ('bird_outbox_email', '2026-12-25 21:08:24.757833+00', '{}', NULL, '2026-12-25 21:08:24.958716+00');
INSERT INTO fixture_v1.river_queue VALUES ('bird_outbox_batch', '2026-12-25 21:08:24.751752+00', '{}', NULL, '2026-12-25 21:08:24.959228+00');
INSERT INTO fixture_v1.river_queue VALUES ('bird_outbox_other', '2026-12-25 21:08:24.753164+00', '{}', NULL, '2026-12-25 21:08:24.959869+00');
SELECT pg_catalog.setval('fixture_v1.river_job_id_seq', 8, true);
SELECT pg_catalog.setval('fixture_v1.river_notification_id_seq', 1, false);
ALTER TABLE ONLY fixture_v1.bird_outbox_entries
    ADD CONSTRAINT bird_outbox_entries_pkey PRIMARY KEY (key);
ALTER TABLE ONLY fixture_v1.bird_outbox_requests
    ADD CONSTRAINT bird_outbox_requests_pkey PRIMARY KEY (wire_key);
ALTER TABLE ONLY fixture_v1.river_job
    ADD CONSTRAINT river_job_pkey PRIMARY KEY (id);
ALTER TABLE ONLY fixture_v1.river_leader
    ADD CONSTRAINT river_leader_pkey PRIMARY KEY (name);
ALTER TABLE ONLY fixture_v1.river_migration
    ADD CONSTRAINT river_migration_pkey1 PRIMARY KEY (line, version);
ALTER TABLE ONLY fixture_v1.river_notification
    ADD CONSTRAINT river_notification_pkey PRIMARY KEY (id);
ALTER TABLE ONLY fixture_v1.river_queue
    ADD CONSTRAINT river_queue_pkey PRIMARY KEY (name);
CREATE INDEX bird_outbox_entries_notify ON fixture_v1.bird_outbox_entries USING btree (notify_at) WHERE (notify_at > 0);
CREATE INDEX bird_outbox_entries_state ON fixture_v1.bird_outbox_entries USING btree (state, changed_at, key);
CREATE INDEX bird_outbox_entries_wire ON fixture_v1.bird_outbox_entries USING btree (wire_key) WHERE (state <> ALL (ARRAY['accepted'::text, 'rejected'::text, 'unresolved'::text]));
CREATE INDEX bird_outbox_requests_due ON fixture_v1.bird_outbox_requests USING btree (due_at) WHERE (job_id = 0);
CREATE INDEX river_job_args_index ON fixture_v1.river_job USING gin (args);
CREATE INDEX river_job_kind ON fixture_v1.river_job USING btree (kind);
CREATE INDEX river_job_metadata_index ON fixture_v1.river_job USING gin (metadata);
CREATE INDEX river_job_prioritized_fetching_index ON fixture_v1.river_job USING btree (state, queue, priority, scheduled_at, id);
CREATE INDEX river_job_state_and_finalized_at_index ON fixture_v1.river_job USING btree (state, finalized_at) WHERE (finalized_at IS NOT NULL);
CREATE UNIQUE INDEX river_job_unique_idx ON fixture_v1.river_job USING btree (unique_key) WHERE ((unique_key IS NOT NULL) AND (unique_states IS NOT NULL) AND fixture_v1.river_job_state_in_bitmask(unique_states, state));
CREATE INDEX river_notification_created_at_idx ON fixture_v1.river_notification USING btree (created_at);
CREATE INDEX river_notification_topic_id_idx ON fixture_v1.river_notification USING btree (topic, id);
