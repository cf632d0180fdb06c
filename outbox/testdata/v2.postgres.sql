-- An outbox of schema version 2, from pg_dump --inserts.
CREATE SCHEMA fixture_v2;
CREATE TYPE fixture_v2.river_job_state AS ENUM (
    'available',
    'cancelled',
    'completed',
    'discarded',
    'pending',
    'retryable',
    'running',
    'scheduled'
);
CREATE FUNCTION fixture_v2.river_job_state_in_bitmask(bitmask bit, state fixture_v2.river_job_state) RETURNS boolean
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
CREATE TABLE fixture_v2.bird_outbox_deliveries (
    message_id text NOT NULL,
    recipient_id text NOT NULL,
    address text NOT NULL,
    status text NOT NULL,
    reason text NOT NULL,
    occurred_at bigint NOT NULL,
    fate text NOT NULL,
    weight bigint NOT NULL,
    unmatched_at bigint NOT NULL
);
CREATE TABLE fixture_v2.bird_outbox_entries (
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
    body bytea,
    was_unresolved bigint DEFAULT 0 NOT NULL,
    leg_id text DEFAULT ''::text NOT NULL,
    priority bigint DEFAULT 2 NOT NULL,
    packable bigint DEFAULT 0 NOT NULL,
    group_name text DEFAULT ''::text NOT NULL,
    expires_at bigint DEFAULT 0 NOT NULL,
    cancel_wanted bigint DEFAULT 0 NOT NULL,
    erased bigint DEFAULT 0 NOT NULL,
    conflicted bigint DEFAULT 0 NOT NULL,
    recipients bigint DEFAULT 0 NOT NULL,
    proof_from bigint DEFAULT 0 NOT NULL,
    proof_until bigint DEFAULT 0 NOT NULL,
    trace text DEFAULT ''::text NOT NULL
);
CREATE TABLE fixture_v2.bird_outbox_groups (
    name text NOT NULL
);
CREATE TABLE fixture_v2.bird_outbox_ids (
    id text NOT NULL,
    key text NOT NULL
);
CREATE TABLE fixture_v2.bird_outbox_lanes (
    name text NOT NULL,
    held text NOT NULL,
    held_by text NOT NULL,
    seen_at bigint NOT NULL
);
CREATE TABLE fixture_v2.bird_outbox_requests (
    wire_key text NOT NULL,
    queue text NOT NULL,
    batch_size bigint NOT NULL,
    job_id bigint NOT NULL,
    due_at bigint NOT NULL,
    lease text DEFAULT ''::text NOT NULL,
    in_doubt_since bigint NOT NULL,
    earlier_doubt bigint DEFAULT 0 NOT NULL,
    attempts bigint NOT NULL,
    failure text NOT NULL,
    lane text DEFAULT ''::text NOT NULL,
    tier bigint DEFAULT 2 NOT NULL,
    priority bigint DEFAULT 2 NOT NULL,
    next_at bigint DEFAULT 0 NOT NULL,
    size bigint DEFAULT 0 NOT NULL,
    doubt_until bigint DEFAULT 0 NOT NULL,
    doubts bigint DEFAULT 0 NOT NULL,
    list_down_since bigint DEFAULT 0 NOT NULL,
    restored_at bigint DEFAULT 0 NOT NULL,
    packing bigint DEFAULT 0 NOT NULL,
    expires_at bigint DEFAULT 0 NOT NULL,
    group_name text DEFAULT ''::text NOT NULL
);
CREATE TABLE fixture_v2.bird_outbox_version (
    version bigint NOT NULL,
    workspace text DEFAULT ''::text NOT NULL,
    river_version bigint DEFAULT 0 NOT NULL
);
CREATE TABLE fixture_v2.river_job (
    id bigint NOT NULL,
    state fixture_v2.river_job_state DEFAULT 'available'::fixture_v2.river_job_state NOT NULL,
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
    CONSTRAINT finalized_or_finalized_at_null CHECK ((((finalized_at IS NULL) AND (state <> ALL (ARRAY['cancelled'::fixture_v2.river_job_state, 'completed'::fixture_v2.river_job_state, 'discarded'::fixture_v2.river_job_state]))) OR ((finalized_at IS NOT NULL) AND (state = ANY (ARRAY['cancelled'::fixture_v2.river_job_state, 'completed'::fixture_v2.river_job_state, 'discarded'::fixture_v2.river_job_state]))))),
    CONSTRAINT kind_length CHECK (((char_length(kind) > 0) AND (char_length(kind) < 128))),
    CONSTRAINT max_attempts_is_positive CHECK ((max_attempts > 0)),
    CONSTRAINT priority_in_range CHECK (((priority >= 1) AND (priority <= 4))),
    CONSTRAINT queue_length CHECK (((char_length(queue) > 0) AND (char_length(queue) < 128)))
);
CREATE SEQUENCE fixture_v2.river_job_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE fixture_v2.river_job_id_seq OWNED BY fixture_v2.river_job.id;
CREATE UNLOGGED TABLE fixture_v2.river_leader (
    elected_at timestamp with time zone NOT NULL,
    expires_at timestamp with time zone NOT NULL,
    leader_id text NOT NULL,
    name text DEFAULT 'default'::text NOT NULL,
    CONSTRAINT leader_id_length CHECK (((char_length(leader_id) > 0) AND (char_length(leader_id) < 128))),
    CONSTRAINT name_length CHECK ((name = 'default'::text))
);
CREATE TABLE fixture_v2.river_migration (
    line text NOT NULL,
    version bigint NOT NULL,
    created_at timestamp with time zone DEFAULT now() NOT NULL,
    CONSTRAINT line_length CHECK (((char_length(line) > 0) AND (char_length(line) < 128))),
    CONSTRAINT version_gte_1 CHECK ((version >= 1))
);
CREATE TABLE fixture_v2.river_notification (
    id bigint NOT NULL,
    created_at timestamp with time zone DEFAULT now() NOT NULL,
    payload text NOT NULL,
    topic text NOT NULL,
    CONSTRAINT topic_length CHECK (((length(topic) > 0) AND (length(topic) < 128)))
);
CREATE SEQUENCE fixture_v2.river_notification_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE fixture_v2.river_notification_id_seq OWNED BY fixture_v2.river_notification.id;
CREATE TABLE fixture_v2.river_queue (
    name text NOT NULL,
    created_at timestamp with time zone DEFAULT now() NOT NULL,
    metadata jsonb DEFAULT '{}'::jsonb NOT NULL,
    paused_at timestamp with time zone,
    updated_at timestamp with time zone DEFAULT CURRENT_TIMESTAMP NOT NULL
);
ALTER TABLE ONLY fixture_v2.river_job ALTER COLUMN id SET DEFAULT nextval('fixture_v2.river_job_id_seq'::regclass);
ALTER TABLE ONLY fixture_v2.river_notification ALTER COLUMN id SET DEFAULT nextval('fixture_v2.river_notification_id_seq'::regclass);
INSERT INTO fixture_v2.bird_outbox_deliveries VALUES ('em_3474h1w6atg50k432k8jzsd421', 'er_1', 'er_1@harbor.dev', 'bounced', 'email.bounced', 1798277524574, 'failed', 3517690471745794798, 0);
INSERT INTO fixture_v2.bird_outbox_entries VALUES ('bounced', 'accepted', 'bounced', 1, 'POST', '/v1/email/messages', 'application/json', 'a142644d8756b584ea8855147631a76598a9936ed7c24de0fab3cefff6ee66e2', '["em_3474h1w6atg50k432k8jzsd421"]', 'null', 1, 0, 1798277524456, 1798277524545, 0, NULL, 0, '', 2, 1, 'news', 0, 0, 0, 0, 1, 1798277524512, 0, '');
INSERT INTO fixture_v2.bird_outbox_entries VALUES ('expired', 'expired', 'expired', 1, 'POST', '/v1/email/messages', 'application/json', '04a957e1c91fe3c15063b7e18a018ebe77147dc2e6244816ac466c20c1175d07', 'null', 'null', 0, 0, 1798277524456, 1798277524549, 1798277524549, NULL, 0, '', 2, 1, '', 1798273924446, 0, 0, 0, 1, 0, 0, '');
INSERT INTO fixture_v2.bird_outbox_entries VALUES ('erased', 'accepted', 'erased', 1, 'POST', '', 'application/json', '810cb62348a4564e7a5906b617aeff21f5484ff2686393f54dca922fa35a11d7', '["em_9pq7vz85qz3hxy7yydn9ghed1z"]', 'null', 1, 0, 1798277524456, 1798277524545, 0, NULL, 0, '', 2, 1, '', 0, 0, 1, 0, 1, 1798277524512, 0, '');
INSERT INTO fixture_v2.bird_outbox_entries VALUES ('doubted', 'pending', 'doubted', 1, 'POST', '/v1/email/messages', 'application/json', 'c9c941d837d49b9411f22e4a2558e23a71ff1a73a8bb2878fc6e81abd2f50ab5', 'null', 'null', 0, 0, 1798277524600, 1798277524600, 0, '\x7b2266726f6d223a2273686f7040796f7572646f6d61696e2e636f6d222c22746f223a5b2264656c6976657265642b646f7562746564406d657373616765626972642e646576225d2c227375626a656374223a22466f7220646f7562746564222c2274657874223a2248656c6c6f2e222c227265666572656e6365223a22646f7562746564227d', 0, '', 2, 1, '', 0, 0, 0, 0, 1, 0, 0, '');
INSERT INTO fixture_v2.bird_outbox_entries VALUES ('paused', 'pending', 'paused', 1, 'POST', '/v1/email/messages', 'application/json', '97aa2e4058541150d1fbc1ee60af6ca3a0b3da68625bab73345c075372575c9c', 'null', 'null', 0, 0, 1798277524600, 1798277524600, 0, '\x7b2266726f6d223a2273686f7040796f7572646f6d61696e2e636f6d222c22746f223a5b2264656c6976657265642b706175736564406d657373616765626972642e646576225d2c227375626a656374223a22466f7220706175736564222c2274657874223a2248656c6c6f2e222c227265666572656e6365223a22706175736564227d', 0, '', 3, 1, 'news', 0, 0, 0, 0, 1, 0, 0, '');
INSERT INTO fixture_v2.bird_outbox_entries VALUES ('urgent', 'pending', 'urgent', 1, 'POST', '/v1/sms/messages', 'application/json', '9ab3dcf9d82dd70d2182bdc4ac7d2d93d6f94d23da55c18d8e2f711d3f58911a', 'null', 'null', 0, 0, 1798277524600, 1798277524600, 0, '\x7b22746f223a222b3132303235353530313738222c2266726f6d223a222b3132303235353530313433222c2274657874223a22596f7572206f726465722069732072656164792e222c2263617465676f7279223a227472616e73616374696f6e616c222c227265666572656e6365223a22757267656e74227d', 0, '', 1, 1, '', 0, 0, 0, 0, 1, 0, 0, '');
INSERT INTO fixture_v2.bird_outbox_entries VALUES ('notice/000', 'pending', '0d73865f-078c-443b-af5c-94582a4cb67e', 1, 'POST', '/v1/email/messages', 'application/json', '0dd8f6c1bb5343d6973397f665e4404d81704c7f23d52bbd40c0b2af3d987a4c', 'null', 'null', 0, 0, 1798277524608, 1798277524608, 0, '\x7b2266726f6d223a2273686f7040796f7572646f6d61696e2e636f6d222c22746f223a5b2264656c6976657265642b30406d657373616765626972642e646576225d2c227375626a656374223a22466f722030222c2274657874223a2248656c6c6f2e222c227265666572656e6365223a226e6f746963652f303030227d', 0, '', 2, 0, '', 0, 0, 0, 0, 1, 0, 0, '');
INSERT INTO fixture_v2.bird_outbox_entries VALUES ('notice/001', 'pending', '0d73865f-078c-443b-af5c-94582a4cb67e', 2, 'POST', '/v1/email/messages', 'application/json', '1f7f24feb1f8a1ece94786e887a59d692579292255437d67f4ae79f4651e28e1', 'null', 'null', 0, 0, 1798277524608, 1798277524608, 0, '\x7b2266726f6d223a2273686f7040796f7572646f6d61696e2e636f6d222c22746f223a5b2264656c6976657265642b31406d657373616765626972642e646576225d2c227375626a656374223a22466f722031222c2274657874223a2248656c6c6f2e222c227265666572656e6365223a226e6f746963652f303031227d', 0, '', 2, 0, '', 0, 0, 0, 0, 1, 0, 0, '');
INSERT INTO fixture_v2.bird_outbox_entries VALUES ('canceled', 'canceled', 'canceled', 1, 'POST', '/v1/email/messages', 'application/json', '4b3075c62d1a9198db5d7470776f688b605dc501a9fa6b59afad5c2a6b301d85', 'null', 'null', 0, 0, 1798277524600, 1798277524617, 1798277524617, NULL, 0, '', 2, 1, '', 0, 1, 0, 0, 1, 0, 0, '');
INSERT INTO fixture_v2.bird_outbox_groups VALUES ('news');
INSERT INTO fixture_v2.bird_outbox_ids VALUES ('em_3474h1w6atg50k432k8jzsd421', 'bounced');
INSERT INTO fixture_v2.bird_outbox_ids VALUES ('em_9pq7vz85qz3hxy7yydn9ghed1z', 'erased');
INSERT INTO fixture_v2.bird_outbox_lanes VALUES ('workers', '', '', 1798277524492);
INSERT INTO fixture_v2.bird_outbox_requests VALUES ('paused', '', 0, 0, 221845392000000, '', 0, 0, 0, 'null', 'POST /v1/email/batches', 5, 4, 1798277524601, 132, 0, 0, 0, 0, 1, 0, 'news');
INSERT INTO fixture_v2.bird_outbox_requests VALUES ('urgent', '', 0, 0, 221845392000000, '', 0, 0, 0, 'null', 'POST /v1/sms/messages', 1, 1, 1798277524601, 1121, 0, 0, 0, 0, 1, 0, '');
INSERT INTO fixture_v2.bird_outbox_requests VALUES ('0d73865f-078c-443b-af5c-94582a4cb67e', '', 2, 0, 221845392000000, '', 0, 0, 0, 'null', 'POST /v1/email/batches', 2, 2, 1798277524608, 252, 0, 0, 0, 0, 0, 0, '');
INSERT INTO fixture_v2.bird_outbox_requests VALUES ('doubted', '', 0, 0, 221845392000000, '', 1700000000000, 0, 0, 'null', 'POST /v1/email/messages', 2, 2, 1798277524601, 135, 0, 0, 0, 0, 1, 0, '');
INSERT INTO fixture_v2.bird_outbox_version VALUES (2, 'ws_32vc549v2vny7wse6pcd03hx76', 8);
INSERT INTO fixture_v2.river_job VALUES (1, 'completed', 1, 1, '2026-12-26 09:32:04.505488+00', '2026-12-26 09:32:04.462881+00', '2026-12-26 09:32:04.514312+00', '2026-12-26 09:32:04.462881+00', 3, '{"lane": "POST /v1/email/messages"}', '{vm_2026_12_26T09_32_04_475823}', NULL, 'bird_outbox_turn', '{}', 'bird_outbox_turns', '{}', NULL, NULL);
INSERT INTO fixture_v2.river_job VALUES (2, 'available', 0, 1, NULL, '2026-12-26 09:32:04.60172+00', NULL, '2026-12-26 09:32:04.60172+00', 4, '{"lane": "POST /v1/email/batches"}', NULL, NULL, 'bird_outbox_turn', '{}', 'bird_outbox_turns', '{}', NULL, NULL);
INSERT INTO fixture_v2.river_job VALUES (3, 'available', 0, 1, NULL, '2026-12-26 09:32:04.602839+00', NULL, '2026-12-26 09:32:04.602839+00', 2, '{"lane": "POST /v1/sms/messages"}', NULL, NULL, 'bird_outbox_turn', '{}', 'bird_outbox_turns', '{}', NULL, NULL);
INSERT INTO fixture_v2.river_migration VALUES ('main', 1, '2026-12-26 09:32:03.963001+00');
INSERT INTO fixture_v2.river_migration VALUES ('main', 2, '2026-12-26 09:32:04.001819+00');
INSERT INTO fixture_v2.river_migration VALUES ('main', 3, '2026-12-26 09:32:04.083865+00');
INSERT INTO fixture_v2.river_migration VALUES ('main', 4, '2026-12-26 09:32:04.109677+00');
INSERT INTO fixture_v2.river_migration VALUES ('main', 5, '2026-12-26 09:32:04.148791+00');
INSERT INTO fixture_v2.river_migration VALUES ('main', 6, '2026-12-26 09:32:04.304799+00');
INSERT INTO fixture_v2.river_migration VALUES ('main', 7, '2026-12-26 09:32:04.319049+00');
INSERT INTO fixture_v2.river_migration VALUES ('main', 8, '2026-12-26 09:32:04.351956+00');
INSERT INTO fixture_v2.river_queue VALUES ('bird_outbox_turns', '2026-12-26 09:32:04.478207+00', '{}', NULL, '2026-12-26 09:32:04.478207+00');
SELECT pg_catalog.setval('fixture_v2.river_job_id_seq', 3, true);
SELECT pg_catalog.setval('fixture_v2.river_notification_id_seq', 1, false);
ALTER TABLE ONLY fixture_v2.bird_outbox_deliveries
    ADD CONSTRAINT bird_outbox_deliveries_pkey PRIMARY KEY (message_id, recipient_id);
ALTER TABLE ONLY fixture_v2.bird_outbox_entries
    ADD CONSTRAINT bird_outbox_entries_pkey PRIMARY KEY (key);
ALTER TABLE ONLY fixture_v2.bird_outbox_groups
    ADD CONSTRAINT bird_outbox_groups_pkey PRIMARY KEY (name);
ALTER TABLE ONLY fixture_v2.bird_outbox_ids
    ADD CONSTRAINT bird_outbox_ids_pkey PRIMARY KEY (id, key);
ALTER TABLE ONLY fixture_v2.bird_outbox_lanes
    ADD CONSTRAINT bird_outbox_lanes_pkey PRIMARY KEY (name);
ALTER TABLE ONLY fixture_v2.bird_outbox_requests
    ADD CONSTRAINT bird_outbox_requests_pkey PRIMARY KEY (wire_key);
ALTER TABLE ONLY fixture_v2.river_job
    ADD CONSTRAINT river_job_pkey PRIMARY KEY (id);
ALTER TABLE ONLY fixture_v2.river_leader
    ADD CONSTRAINT river_leader_pkey PRIMARY KEY (name);
ALTER TABLE ONLY fixture_v2.river_migration
    ADD CONSTRAINT river_migration_pkey1 PRIMARY KEY (line, version);
ALTER TABLE ONLY fixture_v2.river_notification
    ADD CONSTRAINT river_notification_pkey PRIMARY KEY (id);
ALTER TABLE ONLY fixture_v2.river_queue
    ADD CONSTRAINT river_queue_pkey PRIMARY KEY (name);
CREATE INDEX bird_outbox_deliveries_unmatched ON fixture_v2.bird_outbox_deliveries USING btree (unmatched_at) WHERE (unmatched_at > 0);
CREATE INDEX bird_outbox_entries_group ON fixture_v2.bird_outbox_entries USING btree (group_name, state, key) WHERE (group_name <> ''::text);
CREATE INDEX bird_outbox_entries_notify ON fixture_v2.bird_outbox_entries USING btree (notify_at) WHERE (notify_at > 0);
CREATE INDEX bird_outbox_entries_state ON fixture_v2.bird_outbox_entries USING btree (state, changed_at, key);
CREATE INDEX bird_outbox_entries_wire ON fixture_v2.bird_outbox_entries USING btree (wire_key) WHERE (state <> ALL (ARRAY['accepted'::text, 'rejected'::text, 'unresolved'::text]));
CREATE INDEX bird_outbox_ids_key ON fixture_v2.bird_outbox_ids USING btree (key);
CREATE INDEX bird_outbox_requests_due ON fixture_v2.bird_outbox_requests USING btree (due_at) WHERE (job_id = 0);
CREATE INDEX bird_outbox_requests_expiry ON fixture_v2.bird_outbox_requests USING btree (expires_at) WHERE ((expires_at > 0) AND (tier > 0));
CREATE INDEX bird_outbox_requests_group ON fixture_v2.bird_outbox_requests USING btree (group_name, tier) WHERE (group_name <> ''::text);
CREATE INDEX bird_outbox_requests_lane ON fixture_v2.bird_outbox_requests USING btree (lane, tier, next_at);
CREATE INDEX bird_outbox_requests_loose ON fixture_v2.bird_outbox_requests USING btree (lane, tier, next_at) WHERE (packing = 1);
CREATE INDEX river_job_args_index ON fixture_v2.river_job USING gin (args);
CREATE INDEX river_job_kind ON fixture_v2.river_job USING btree (kind);
CREATE INDEX river_job_metadata_index ON fixture_v2.river_job USING gin (metadata);
CREATE INDEX river_job_prioritized_fetching_index ON fixture_v2.river_job USING btree (state, queue, priority, scheduled_at, id);
CREATE INDEX river_job_state_and_finalized_at_index ON fixture_v2.river_job USING btree (state, finalized_at) WHERE (finalized_at IS NOT NULL);
CREATE UNIQUE INDEX river_job_unique_idx ON fixture_v2.river_job USING btree (unique_key) WHERE ((unique_key IS NOT NULL) AND (unique_states IS NOT NULL) AND fixture_v2.river_job_state_in_bitmask(unique_states, state));
CREATE INDEX river_notification_created_at_idx ON fixture_v2.river_notification USING btree (created_at);
CREATE INDEX river_notification_topic_id_idx ON fixture_v2.river_notification USING btree (topic, id);
