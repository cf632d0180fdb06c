-- An outbox, from pg_dump --inserts.
CREATE SCHEMA fixture_v4;
CREATE TABLE fixture_v4.bird_outbox_addresses (
    hash bigint DEFAULT 0 NOT NULL,
    created_at bigint DEFAULT 0 NOT NULL,
    key text DEFAULT ''::text NOT NULL COLLATE pg_catalog."C"
);
CREATE TABLE fixture_v4.bird_outbox_api_keys (
    hash text DEFAULT ''::text NOT NULL COLLATE pg_catalog."C"
);
CREATE TABLE fixture_v4.bird_outbox_deliveries (
    message_id text DEFAULT ''::text NOT NULL COLLATE pg_catalog."C",
    recipient_id text DEFAULT ''::text NOT NULL COLLATE pg_catalog."C",
    mark text DEFAULT ''::text NOT NULL COLLATE pg_catalog."C",
    person bigint DEFAULT 0 NOT NULL,
    address text DEFAULT ''::text NOT NULL COLLATE pg_catalog."C",
    status text DEFAULT ''::text NOT NULL COLLATE pg_catalog."C",
    reason text DEFAULT ''::text NOT NULL COLLATE pg_catalog."C",
    occurred_at bigint DEFAULT 0 NOT NULL,
    fate text DEFAULT ''::text NOT NULL COLLATE pg_catalog."C",
    weight bigint DEFAULT 0 NOT NULL,
    unmatched_at bigint DEFAULT 0 NOT NULL
);
CREATE TABLE fixture_v4.bird_outbox_entries (
    key text DEFAULT ''::text NOT NULL COLLATE pg_catalog."C",
    state text DEFAULT ''::text NOT NULL COLLATE pg_catalog."C",
    wire_key text DEFAULT ''::text NOT NULL COLLATE pg_catalog."C",
    method text DEFAULT ''::text NOT NULL COLLATE pg_catalog."C",
    path text DEFAULT ''::text NOT NULL COLLATE pg_catalog."C",
    content_type text DEFAULT ''::text NOT NULL COLLATE pg_catalog."C",
    digest text DEFAULT ''::text NOT NULL COLLATE pg_catalog."C",
    bare_digest text DEFAULT ''::text NOT NULL COLLATE pg_catalog."C",
    size bigint DEFAULT 0 NOT NULL,
    recipients bigint DEFAULT 0 NOT NULL,
    listing bigint DEFAULT 0 NOT NULL,
    is_batch bigint DEFAULT 0 NOT NULL,
    addresses text DEFAULT 'null'::text NOT NULL COLLATE pg_catalog."C",
    aliases text DEFAULT 'null'::text NOT NULL COLLATE pg_catalog."C",
    category text DEFAULT ''::text NOT NULL COLLATE pg_catalog."C",
    template text DEFAULT ''::text NOT NULL COLLATE pg_catalog."C",
    subject text DEFAULT ''::text NOT NULL COLLATE pg_catalog."C",
    keeps_subject bigint DEFAULT 0 NOT NULL,
    priority bigint DEFAULT 0 NOT NULL,
    packing bigint DEFAULT 0 NOT NULL,
    group_name text DEFAULT ''::text NOT NULL COLLATE pg_catalog."C",
    not_before bigint DEFAULT 0 NOT NULL,
    expires_at bigint DEFAULT 0 NOT NULL,
    at_most_once bigint DEFAULT 0 NOT NULL,
    trace text DEFAULT ''::text NOT NULL COLLATE pg_catalog."C",
    created_at bigint DEFAULT 0 NOT NULL,
    created_by_bird bigint DEFAULT 0 NOT NULL,
    state_since bigint DEFAULT 0 NOT NULL,
    failure text DEFAULT 'null'::text NOT NULL COLLATE pg_catalog."C",
    attempts bigint DEFAULT 0 NOT NULL,
    history text DEFAULT 'null'::text NOT NULL COLLATE pg_catalog."C",
    ids text DEFAULT 'null'::text NOT NULL COLLATE pg_catalog."C",
    leg_id text DEFAULT ''::text NOT NULL COLLATE pg_catalog."C",
    accepted_by text DEFAULT ''::text NOT NULL COLLATE pg_catalog."C",
    doubt_since bigint DEFAULT 0 NOT NULL,
    doubt_until bigint DEFAULT 0 NOT NULL,
    conflict_at bigint DEFAULT 0 NOT NULL,
    bird_since bigint DEFAULT 0 NOT NULL,
    bird_until bigint DEFAULT 0 NOT NULL,
    was_unresolved bigint DEFAULT 0 NOT NULL,
    possible_duplicate bigint DEFAULT 0 NOT NULL,
    cancel_wanted bigint DEFAULT 0 NOT NULL,
    erased bigint DEFAULT 0 NOT NULL,
    bypassed bigint DEFAULT 0 NOT NULL,
    chain text DEFAULT ''::text NOT NULL COLLATE pg_catalog."C",
    fallback text DEFAULT 'null'::text NOT NULL COLLATE pg_catalog."C",
    call_state text DEFAULT 'null'::text NOT NULL COLLATE pg_catalog."C",
    watch text DEFAULT 'null'::text NOT NULL COLLATE pg_catalog."C",
    fate text DEFAULT ''::text NOT NULL COLLATE pg_catalog."C",
    told text DEFAULT ''::text NOT NULL COLLATE pg_catalog."C",
    body bytea
);
CREATE TABLE fixture_v4.bird_outbox_heartbeat (
    seen_at bigint DEFAULT 0 NOT NULL,
    latest_at bigint DEFAULT 0 NOT NULL
);
CREATE TABLE fixture_v4.bird_outbox_lanes (
    name text DEFAULT ''::text NOT NULL COLLATE pg_catalog."C",
    claimed_at bigint DEFAULT 0 NOT NULL,
    cursors text DEFAULT 'null'::text NOT NULL COLLATE pg_catalog."C",
    quota bigint DEFAULT 0 NOT NULL,
    spent bigint DEFAULT 0 NOT NULL,
    reset_at bigint DEFAULT 0 NOT NULL,
    quota_source bigint DEFAULT 0 NOT NULL,
    hold text DEFAULT ''::text NOT NULL COLLATE pg_catalog."C",
    hold_cause text DEFAULT ''::text NOT NULL COLLATE pg_catalog."C",
    hold_at bigint DEFAULT 0 NOT NULL,
    list_trouble text DEFAULT ''::text NOT NULL COLLATE pg_catalog."C",
    probe_at bigint DEFAULT 0 NOT NULL,
    gap_ns bigint DEFAULT 0 NOT NULL,
    next_at bigint DEFAULT 0 NOT NULL,
    slowed_at bigint DEFAULT 0 NOT NULL
);
CREATE TABLE fixture_v4.bird_outbox_links (
    id text DEFAULT ''::text NOT NULL COLLATE pg_catalog."C",
    key text DEFAULT ''::text NOT NULL COLLATE pg_catalog."C"
);
CREATE TABLE fixture_v4.bird_outbox_pauses (
    name text DEFAULT ''::text NOT NULL COLLATE pg_catalog."C",
    id bigint DEFAULT 0 NOT NULL
);
CREATE TABLE fixture_v4.bird_outbox_requests (
    wire_key text DEFAULT ''::text NOT NULL COLLATE pg_catalog."C",
    form bigint DEFAULT 0 NOT NULL,
    members bigint DEFAULT 0 NOT NULL,
    pending bigint DEFAULT 0 NOT NULL,
    step bigint DEFAULT 0 NOT NULL,
    due_at bigint DEFAULT 0 NOT NULL,
    lease text DEFAULT ''::text NOT NULL COLLATE pg_catalog."C",
    starts_later bigint DEFAULT 0 NOT NULL,
    attempts bigint DEFAULT 0 NOT NULL,
    history text DEFAULT 'null'::text NOT NULL COLLATE pg_catalog."C",
    tried_at bigint DEFAULT 0 NOT NULL,
    failure text DEFAULT 'null'::text NOT NULL COLLATE pg_catalog."C",
    lane text DEFAULT ''::text NOT NULL COLLATE pg_catalog."C",
    priority bigint DEFAULT 0 NOT NULL,
    size bigint DEFAULT 0 NOT NULL,
    group_name text DEFAULT ''::text NOT NULL COLLATE pg_catalog."C",
    paused bigint DEFAULT 0 NOT NULL,
    deadline bigint DEFAULT 0 NOT NULL,
    doubt_since bigint DEFAULT 0 NOT NULL,
    doubt_ended bigint DEFAULT 0 NOT NULL,
    doubt_until bigint DEFAULT 0 NOT NULL,
    bird_since bigint DEFAULT 0 NOT NULL,
    bird_until bigint DEFAULT 0 NOT NULL,
    ending bigint DEFAULT 0 NOT NULL,
    runs bigint DEFAULT 0 NOT NULL,
    may_be_double bigint DEFAULT 0 NOT NULL,
    lag_ns bigint DEFAULT 0 NOT NULL,
    other_clock bigint DEFAULT 0 NOT NULL,
    listed bigint DEFAULT 0 NOT NULL,
    cleared bigint DEFAULT 0 NOT NULL,
    refused_since bigint DEFAULT 0 NOT NULL,
    unread_since bigint DEFAULT 0 NOT NULL,
    ruling bigint DEFAULT 0 NOT NULL,
    objections bigint DEFAULT 0 NOT NULL,
    assumed bigint DEFAULT 0 NOT NULL,
    recheck bigint DEFAULT 0 NOT NULL
);
CREATE TABLE fixture_v4.bird_outbox_tallies (
    group_name text DEFAULT ''::text NOT NULL COLLATE pg_catalog."C",
    state text DEFAULT ''::text NOT NULL COLLATE pg_catalog."C",
    fate text DEFAULT ''::text NOT NULL COLLATE pg_catalog."C",
    id bigint DEFAULT 0 NOT NULL,
    n bigint DEFAULT 0 NOT NULL
);
CREATE TABLE fixture_v4.bird_outbox_tasks (
    key text DEFAULT ''::text NOT NULL COLLATE pg_catalog."C",
    kind text DEFAULT ''::text NOT NULL COLLATE pg_catalog."C",
    queue text DEFAULT ''::text NOT NULL COLLATE pg_catalog."C",
    wanted_at bigint DEFAULT 0 NOT NULL,
    due_at bigint DEFAULT 0 NOT NULL,
    lease text DEFAULT ''::text NOT NULL COLLATE pg_catalog."C"
);
CREATE TABLE fixture_v4.bird_outbox_tombstones (
    hash text DEFAULT ''::text NOT NULL COLLATE pg_catalog."C",
    ended_as text DEFAULT ''::text NOT NULL COLLATE pg_catalog."C"
);
CREATE TABLE fixture_v4.bird_outbox_version (
    version bigint DEFAULT 0 NOT NULL,
    workspace text DEFAULT ''::text NOT NULL COLLATE pg_catalog."C",
    salt text DEFAULT ''::text NOT NULL COLLATE pg_catalog."C",
    retention bigint DEFAULT 0 NOT NULL,
    guarded bigint DEFAULT 0 NOT NULL
);
INSERT INTO fixture_v4.bird_outbox_addresses VALUES (7687658562800325181, 1798916645341, 'not an address');
INSERT INTO fixture_v4.bird_outbox_addresses VALUES (4567978289981523333, 1798916645345, 'abandoned');
INSERT INTO fixture_v4.bird_outbox_addresses VALUES (3813243248879721764, 1798916645345, 'expired');
INSERT INTO fixture_v4.bird_outbox_addresses VALUES (-6438864613398668424, 1798916645345, 'unresolved');
INSERT INTO fixture_v4.bird_outbox_addresses VALUES (2981537125828466960, 1798916645350, 'asked');
INSERT INTO fixture_v4.bird_outbox_addresses VALUES (2981537125828466960, 1798916645350, 'skipped');
INSERT INTO fixture_v4.bird_outbox_addresses VALUES (-2378597035309956036, 1798916645330, 'bounced');
INSERT INTO fixture_v4.bird_outbox_addresses VALUES (4292762057861691568, 1798916645330, 'bounced');
INSERT INTO fixture_v4.bird_outbox_addresses VALUES (2981537125828466960, 1798916646446, 'call');
INSERT INTO fixture_v4.bird_outbox_addresses VALUES (5471551387471012011, 1798916646446, 'doubted');
INSERT INTO fixture_v4.bird_outbox_addresses VALUES (8147895006840986367, 1798916646446, 'news/000');
INSERT INTO fixture_v4.bird_outbox_addresses VALUES (-7269075739026033418, 1798916646446, 'news/001');
INSERT INTO fixture_v4.bird_outbox_addresses VALUES (2981537125828466960, 1798916646446, 'urgent');
INSERT INTO fixture_v4.bird_outbox_addresses VALUES (2981537125828466960, 1798916646452, 'waits');
INSERT INTO fixture_v4.bird_outbox_api_keys VALUES ('0672283d93f7929fd76be9abb542443e');
INSERT INTO fixture_v4.bird_outbox_deliveries VALUES ('vcl_0gf1b2hyjrzk7ephf6zbk96y38', '', '', 15183652, '+12025550178', 'answered', '', 1798916645494, 'delivered', 2941250662156690434, 0);
INSERT INTO fixture_v4.bird_outbox_deliveries VALUES ('em_6jbhr8qd5kp1t621pt98b0twg6', 'er_1', '', 5171936, 'er_1@harbor.dev', 'bounced', 'email.bounced', 1798916646433, 'failed', 3517711414490870510, 0);
INSERT INTO fixture_v4.bird_outbox_deliveries VALUES ('em_unmatched', 'er_2', '', 13645872, 'er_2@harbor.dev', 'bounced', 'email.bounced', 1798916646433, 'failed', 3517711414490865694, 1798916646437);
INSERT INTO fixture_v4.bird_outbox_entries VALUES ('expired', 'expired', 'expired', 'POST', '/v1/email/messages', 'application/json', '04a957e1c91fe3c15063b7e18a018ebe77147dc2e6244816ac466c20c1175d07', '7a47b277ae8fa9302b9ea69e90c4975cd319b618c1adebd7df2da5762659f750', 135, 1, 2, 0, '["delivered+expired@messagebird.dev"]', 'null', '', '', '', 0, 0, 2, '', 0, 1700000000000, 0, '', 1798916645345, 1798916645015, 1798916645345, 'null', 0, 'null', 'null', '', '', 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, '', 'null', 'null', 'null', '', '', NULL);
INSERT INTO fixture_v4.bird_outbox_entries VALUES ('asked', 'accepted', 'asked', 'POST', '/v1/voice/calls', 'application/json', '97745bdd24e96d288a2ad2b11d0c8758b0b5f817302c38bca91770e90c2c7ddd', '', 946, 1, 1, 0, '["+12025550178"]', 'null', '', '', '', 0, 0, 0, '', 0, 0, 0, '', 1798916645350, 1798916645019, 1798916645396, 'null', 1, 'null', '["vcs_vfmxfnr041m9ecdqq0p62w0gzb"]', 'vcl_0gf1b2hyjrzk7ephf6zbk96y38', '', 1798916645382, 1798916675382, 0, 1798916645048, 1798916675048, 0, 0, 0, 0, 0, '', 'null', '{"first_digit":"7","digit":"7","stage":"over"}', 'null', '', '', NULL);
INSERT INTO fixture_v4.bird_outbox_entries VALUES ('skipped', 'skipped', 'skipped', 'POST', '/v1/sms/messages', 'application/json', '4bd2306b9369655fb09aec111bfd31729e88be067a9b0db7553fc2367fdf528a', '850202f1f8193f313ebd9be2aea1fe9dce50ff17de2ff3782eeafab782aaf071', 1122, 1, 2, 0, '["+12025550178"]', 'null', 'transactional', '', '', 0, 0, 2, '', 0, 0, 0, '', 1798916645350, 1798916645019, 1798916646410, 'null', 0, 'null', 'null', '', '', 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 'asked', '{"for":"asked","after_ns":3600000000000,"stage":"needless"}', 'null', 'null', '', '', NULL);
INSERT INTO fixture_v4.bird_outbox_entries VALUES ('bounced', 'accepted', 'bounced', 'POST', '/v1/email/messages', 'application/json', 'a142644d8756b584ea8855147631a76598a9936ed7c24de0fab3cefff6ee66e2', 'b2ebce969ae6cd7ab1d55f4289bd89e83eb80a30ca62872a9e172dae3afc667c', 135, 1, 2, 0, '["delivered+bounced@messagebird.dev"]', '["er_1@harbor.dev"]', '', '', '', 0, 0, 0, '', 0, 0, 0, '', 1798916645330, 1798916645000, 1798916645417, 'null', 1, 'null', '["em_6jbhr8qd5kp1t621pt98b0twg6"]', '', '', 1798916645386, 1798916675386, 0, 1798916645048, 1798916675048, 0, 0, 0, 0, 0, '', 'null', 'null', 'null', '', '', NULL);
INSERT INTO fixture_v4.bird_outbox_entries VALUES ('abandoned', 'abandoned', 'abandoned', 'POST', '/v1/email/messages', 'application/json', '2c57268204cfc72b3e93340dd89bec16fd9fee2a0fa2fa49a95fb0431882b3c2', 'd8604d3da08c830fbdaddafa28aca57846c0a6125209fef6a0d655386583dc6d', 141, 1, 2, 0, '["delivered+abandoned@messagebird.dev"]', 'null', '', '', '', 0, 0, 0, '', 0, 0, 0, '', 1798916645345, 1798916645015, 1798916646440, '{"message":"idempotency key has expired, or is about to; Bird lists no proof that it took effect","kind":"key_expired"}', 0, 'null', 'null', '', '', 1699999999999, 1798916645345, 0, 0, 0, 1, 0, 0, 0, 0, '', 'null', 'null', '{"taken_up_at":"2027-01-02T19:04:05.417Z"}', '', '', NULL);
INSERT INTO fixture_v4.bird_outbox_entries VALUES ('not an address', 'rejected', 'not an address', 'POST', '/v1/email/messages', 'application/json', 'd9dd09038119d63db827ca2e09454fb3276a0bc7060d8d616eaddc26179b1cbc', '356c942e60075a996fde29a10cb1e25fb1a9134883ef5a6f64cc8edb92b300ba', 156, 1, 2, 0, '["address@messagebird.dev"]', 'null', '', '', 'For not an address', 0, 0, 0, '', 0, 0, 0, '', 1798916645341, 1798916645008, 1798916645417, '{"message":"bird: POST /v1/email/messages: outcome rejected after 1 attempt (key \"not an address\"): 422 E01001 ValidationError (req_bjtvd3gr5be4qtecq1a05d13yf): The request was refused; see the details. [to[0]: is not a usable address]","kind":"recipient","status_code":422,"code":"E01001","name":"ValidationError","request_id":"req_bjtvd3gr5be4qtecq1a05d13yf","details":[{"param":"to[0]","message":"is not a usable address"}]}', 1, '{"tries":[{"at":"2027-01-02T19:04:05.386Z","effect":"refused","cause":"422 Unprocessable Entity E01001"}]}', 'null', '', '', 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, '', 'null', 'null', 'null', '', '', '\x7b2266726f6d223a2273686f7040796f7572646f6d61696e2e636f6d222c22746f223a5b2264656c6976657265642b6e6f7420616e2061646472657373406d657373616765626972642e646576225d2c227375626a656374223a22466f72206e6f7420616e2061646472657373222c2274657874223a2248656c6c6f2e222c227265666572656e6365223a226e6f7420616e2061646472657373227d');
INSERT INTO fixture_v4.bird_outbox_entries VALUES ('unresolved', 'unresolved', 'unresolved', 'POST', '/v1/email/messages', 'application/json', 'e3800f0e837b56513d1f5810cf8b9ca9d99217e6c29f917447cb484f5d5f8c9a', '7972653de95c5aea928a18c8e32743789b9105fc5c8d8cc1043697c7b1ccf375', 144, 1, 2, 0, '["delivered+unresolved@messagebird.dev"]', 'null', '', '', 'For unresolved', 0, 0, 0, '', 0, 0, 0, '', 1798916645345, 1798916645015, 1798916645417, '{"message":"idempotency key has expired, or is about to; Bird lists no proof that it took effect","kind":"key_expired"}', 0, 'null', 'null', '', '', 1699999999999, 1798916645345, 0, 0, 0, 1, 0, 0, 0, 0, '', 'null', 'null', 'null', '', '', '\x7b2266726f6d223a2273686f7040796f7572646f6d61696e2e636f6d222c22746f223a5b2264656c6976657265642b756e7265736f6c766564406d657373616765626972642e646576225d2c227375626a656374223a22466f7220756e7265736f6c766564222c2274657874223a2248656c6c6f2e222c227265666572656e6365223a22756e7265736f6c766564227d');
INSERT INTO fixture_v4.bird_outbox_entries VALUES ('call', 'pending', 'call', 'POST', '/v1/voice/calls', 'application/json', 'f78f46fbf8c76dabb5d2ef710379a393aa35d04fb98ba20b4e3365ec809a70ab', '', 619, 1, 1, 0, '["+12025550178"]', 'null', '', '', '', 0, 0, 0, '', 0, 0, 0, '', 1798916646446, 1798916646042, 1798916646446, 'null', 0, 'null', 'null', '', '', 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, '', 'null', 'null', 'null', '', '', '\x7b2266726f6d223a222b3132303235353530313433222c22746f223a222b3132303235353530313738222c2273657175656e6365223a7b22656e7472795f6e6f64655f6964223a227374617274222c22747269676765725f64617461223a7b7d2c22646566696e6974696f6e223a7b22736368656d615f76657273696f6e223a312c2265787072657373696f6e5f656e7669726f6e6d656e74223a22626972642e63656c2e7631222c226e6f646573223a5b7b22636f6e666967223a7b7d2c22636f6e6e656374696f6e73223a7b226576656e74223a7b226e6f64655f6964223a22736179222c22706f7274223a22696e707574227d7d2c226964223a227374617274222c22696e707574223a7b7d2c2274797065223a22747269676765722e73746172745f63616c6c222c22747970655f76657273696f6e223a317d2c7b22636f6e666967223a7b7d2c22636f6e6e656374696f6e73223a7b226e657874223a7b226e6f64655f6964223a22656e64222c22706f7274223a22696e707574227d7d2c226964223a22736179222c22696e707574223a7b226c616e6775616765223a22656e2d5553222c2274657874223a22596f7572206f726465722069732072656164792e227d2c2274797065223a22766f6963652e736179222c22747970655f76657273696f6e223a317d2c7b22636f6e666967223a7b22726561736f6e223a2273706f6b656e222c22737461747573223a22737563636565646564227d2c226964223a22656e64222c22696e707574223a7b226f7574707574223a7b7d7d2c2274797065223a226c6f6769632e65786974222c22747970655f76657273696f6e223a317d5d7d7d7d');
INSERT INTO fixture_v4.bird_outbox_entries VALUES ('doubted', 'pending', 'doubted', 'POST', '/v1/email/messages', 'application/json', 'c9c941d837d49b9411f22e4a2558e23a71ff1a73a8bb2878fc6e81abd2f50ab5', '6946c1d379e64bc10c7b92eb65241cf463e997333465aff53a6695f916590e48', 135, 1, 2, 0, '["delivered+doubted@messagebird.dev"]', 'null', '', '', 'For doubted', 0, 0, 0, '', 0, 0, 0, '', 1798916646446, 1798916646042, 1798916646446, 'null', 0, 'null', 'null', '', '', 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, '', 'null', 'null', 'null', '', '', '\x7b2266726f6d223a2273686f7040796f7572646f6d61696e2e636f6d222c22746f223a5b2264656c6976657265642b646f7562746564406d657373616765626972642e646576225d2c227375626a656374223a22466f7220646f7562746564222c2274657874223a2248656c6c6f2e222c227265666572656e6365223a22646f7562746564227d');
INSERT INTO fixture_v4.bird_outbox_entries VALUES ('news/000', 'pending', 'news/000', 'POST', '/v1/email/messages', 'application/json', '1620ed7047f8a14c97bf71db9bd925ba91b3bd695d4ecff81189089fb85f2986', 'c44f4ee6b1a556ecad2ee1e5552b4f8e08fed7dc1a27501d7407d28db17a3858', 124, 1, 2, 0, '["delivered+0@messagebird.dev"]', 'null', '', '', 'For 0', 0, -1, 2, 'news', 0, 0, 0, '', 1798916646446, 1798916646042, 1798916646446, 'null', 0, 'null', 'null', '', '', 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, '', 'null', 'null', 'null', '', '', '\x7b2266726f6d223a2273686f7040796f7572646f6d61696e2e636f6d222c22746f223a5b2264656c6976657265642b30406d657373616765626972642e646576225d2c227375626a656374223a22466f722030222c2274657874223a2248656c6c6f2e222c227265666572656e6365223a226e6577732f303030227d');
INSERT INTO fixture_v4.bird_outbox_entries VALUES ('news/001', 'pending', 'news/001', 'POST', '/v1/email/messages', 'application/json', '316555bd79d3d868eb3d7e5705b8a6c220ab8bc14a5ff730feceb65ee7244da0', '00a838ed6f939576b0ac2641cb2d13946a441783b41e55dfbbc6afaed282e942', 124, 1, 2, 0, '["delivered+1@messagebird.dev"]', 'null', '', '', 'For 1', 0, -1, 2, 'news', 0, 0, 0, '', 1798916646446, 1798916646042, 1798916646446, 'null', 0, 'null', 'null', '', '', 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, '', 'null', 'null', 'null', '', '', '\x7b2266726f6d223a2273686f7040796f7572646f6d61696e2e636f6d222c22746f223a5b2264656c6976657265642b31406d657373616765626972642e646576225d2c227375626a656374223a22466f722031222c2274657874223a2248656c6c6f2e222c227265666572656e6365223a226e6577732f303031227d');
INSERT INTO fixture_v4.bird_outbox_entries VALUES ('urgent', 'pending', 'urgent', 'POST', '/v1/sms/messages', 'application/json', '9ab3dcf9d82dd70d2182bdc4ac7d2d93d6f94d23da55c18d8e2f711d3f58911a', 'c69acc11087e0c746463f826a22cc848eee8e6f98db1b4f6cfcfec9d3f5cfcab', 1121, 1, 2, 0, '["+12025550178"]', 'null', 'transactional', '', '', 0, 1, 2, '', 0, 0, 0, '', 1798916646446, 1798916646042, 1798916646446, 'null', 0, 'null', 'null', '', '', 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, '', 'null', 'null', 'null', '', '', '\x7b22746f223a222b3132303235353530313738222c2266726f6d223a222b3132303235353530313433222c2274657874223a22596f7572206f726465722069732072656164792e222c2263617465676f7279223a227472616e73616374696f6e616c222c227265666572656e6365223a22757267656e74227d');
INSERT INTO fixture_v4.bird_outbox_entries VALUES ('waits', 'pending', 'waits', 'POST', '/v1/sms/messages', 'application/json', '07702fd4d1be03f6fc2f25e11ee0a7f8d6d727f0072b58e7824b23710ff79ccf', '295476947efa926c5e8c553d5f2807db14f525467647bce157ffead9ca3c6dd7', 1120, 1, 2, 0, '["+12025550178"]', 'null', 'transactional', '', '', 0, 0, 0, '', 0, 0, 1, '', 1798916646452, 1798916646047, 1798916646452, 'null', 0, 'null', 'null', '', '', 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 'urgent', '{"for":"urgent","after_ns":3600000000000,"stage":"waiting"}', 'null', 'null', '', '', '\x7b22746f223a222b3132303235353530313738222c2266726f6d223a222b3132303235353530313433222c2274657874223a22596f7572206f726465722069732072656164792e222c2263617465676f7279223a227472616e73616374696f6e616c222c227265666572656e6365223a227761697473227d');
INSERT INTO fixture_v4.bird_outbox_entries VALUES ('erased', 'canceled', 'erased', 'POST', '', 'application/json', '810cb62348a4564e7a5906b617aeff21f5484ff2686393f54dca922fa35a11d7', '77ca86edb1bc30b054be3333cca8cb4be916661b8ffbd77c5e9345d670629aa1', 132, 1, 2, 0, 'null', 'null', '', '', '', 0, 0, 2, '', 0, 0, 0, '', 1798916646446, 1798916646042, 1798916646455, 'null', 0, 'null', 'null', '', '', 0, 0, 0, 0, 0, 0, 0, 1, 1, 0, '', 'null', 'null', 'null', '', '', NULL);
INSERT INTO fixture_v4.bird_outbox_heartbeat VALUES (1798916645364, 1798916645327);
INSERT INTO fixture_v4.bird_outbox_lanes VALUES ('POST /v1/voice/calls', 1798916645382, 'null', 10, 1, 1798916646382, 0, '', '', 0, '', 0, 0, 0, 0);
INSERT INTO fixture_v4.bird_outbox_lanes VALUES ('POST /v1/email/messages', 1798916645386, 'null', 10, 2, 1798916646386, 0, '', '', 0, '', 0, 0, 0, 0);
INSERT INTO fixture_v4.bird_outbox_links VALUES ('vcs_vfmxfnr041m9ecdqq0p62w0gzb', 'asked');
INSERT INTO fixture_v4.bird_outbox_links VALUES ('vcl_0gf1b2hyjrzk7ephf6zbk96y38', 'asked');
INSERT INTO fixture_v4.bird_outbox_links VALUES ('em_6jbhr8qd5kp1t621pt98b0twg6', 'bounced');
INSERT INTO fixture_v4.bird_outbox_pauses VALUES ('news', 5949250129927289850);
INSERT INTO fixture_v4.bird_outbox_requests VALUES ('call', 0, 1, 1, 2, 1798916646446, '', 0, 0, 'null', 0, 'null', 'POST /v1/voice/calls', 0, 619, '', 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0);
INSERT INTO fixture_v4.bird_outbox_requests VALUES ('doubted', 0, 1, 1, 0, 1798916646446, '', 0, 0, 'null', 0, 'null', 'POST /v1/email/messages', 0, 135, '', 0, 0, 1699999999999, 0, 1798916646446, 0, 0, 0, 2, 0, 0, 1, 0, 0, 0, 0, 0, 0, 0, 0);
INSERT INTO fixture_v4.bird_outbox_requests VALUES ('news/000', 1, 1, 1, 2, 1798916646446, '', 0, 0, 'null', 0, 'null', 'POST /v1/email/batches', -1, 124, 'news', 1, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0);
INSERT INTO fixture_v4.bird_outbox_requests VALUES ('news/001', 1, 1, 1, 2, 1798916646446, '', 0, 0, 'null', 0, 'null', 'POST /v1/email/batches', -1, 124, 'news', 1, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0);
INSERT INTO fixture_v4.bird_outbox_requests VALUES ('urgent', 1, 1, 1, 2, 1798916646446, '', 0, 0, 'null', 0, 'null', 'POST /v1/sms/messages', 1, 1121, '', 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0);
INSERT INTO fixture_v4.bird_outbox_requests VALUES ('waits', 0, 1, 1, 3, 1798916646452, '', 0, 0, 'null', 0, 'null', 'POST /v1/sms/messages', 0, 1120, '', 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0);
INSERT INTO fixture_v4.bird_outbox_tallies VALUES ('news', 'pending', '', 4262008916050626003, 2);
INSERT INTO fixture_v4.bird_outbox_tallies VALUES ('', 'skipped', '', 481938911855896442, 1);
INSERT INTO fixture_v4.bird_outbox_tallies VALUES ('', 'unresolved', '', 8264991368215343390, 1);
INSERT INTO fixture_v4.bird_outbox_tallies VALUES ('', 'abandoned', '', 5086980530334917997, 1);
INSERT INTO fixture_v4.bird_outbox_tallies VALUES ('', 'expired', '', 460593596764248043, 1);
INSERT INTO fixture_v4.bird_outbox_tallies VALUES ('', 'rejected', '', 6022862566157648739, 1);
INSERT INTO fixture_v4.bird_outbox_tallies VALUES ('', 'accepted', '', 6333119516028798701, 2);
INSERT INTO fixture_v4.bird_outbox_tallies VALUES ('', 'canceled', '', 8811014640015308877, 1);
INSERT INTO fixture_v4.bird_outbox_tasks VALUES ('expired', 'callback-state', 'callback-state', 1798916645345, 1798916645345, '');
INSERT INTO fixture_v4.bird_outbox_tasks VALUES ('expired', 'callback-delivery', 'callback-delivery', 1798916645345, 1798916645345, '');
INSERT INTO fixture_v4.bird_outbox_tasks VALUES ('asked', 'callback-state', 'callback-state', 1798916645396, 1798916645396, '');
INSERT INTO fixture_v4.bird_outbox_tasks VALUES ('not an address', 'callback-state', 'callback-state', 1798916645417, 1798916645417, '');
INSERT INTO fixture_v4.bird_outbox_tasks VALUES ('unresolved', 'callback-state', 'callback-state', 1798916645417, 1798916645417, '');
INSERT INTO fixture_v4.bird_outbox_tasks VALUES ('bounced', 'callback-state', 'callback-state', 1798916645417, 1798916645417, '');
INSERT INTO fixture_v4.bird_outbox_tasks VALUES ('not an address', 'callback-delivery', 'callback-delivery', 1798916645417, 1798916645417, '');
INSERT INTO fixture_v4.bird_outbox_tasks VALUES ('asked', 'callback-delivery', 'callback-delivery', 1798916646405, 1798916646405, '');
INSERT INTO fixture_v4.bird_outbox_tasks VALUES ('skipped', 'callback-state', 'callback-state', 1798916646410, 1798916646410, '');
INSERT INTO fixture_v4.bird_outbox_tasks VALUES ('skipped', 'callback-delivery', 'callback-delivery', 1798916646410, 1798916646410, '');
INSERT INTO fixture_v4.bird_outbox_tasks VALUES ('bounced', 'callback-delivery', 'callback-delivery', 1798916646434, 1798916646434, '');
INSERT INTO fixture_v4.bird_outbox_tasks VALUES ('abandoned', 'callback-state', 'callback-state', 1798916646440, 1798916646440, '');
INSERT INTO fixture_v4.bird_outbox_tasks VALUES ('abandoned', 'callback-delivery', 'callback-delivery', 1798916646440, 1798916646440, '');
INSERT INTO fixture_v4.bird_outbox_tasks VALUES ('waits', 'decision', 'decision', 1798916646452, 1798916646452, '');
INSERT INTO fixture_v4.bird_outbox_tasks VALUES ('erased', 'callback-state', 'callback-state', 1798916646455, 1798916646455, '');
INSERT INTO fixture_v4.bird_outbox_tasks VALUES ('erased', 'callback-delivery', 'callback-delivery', 1798916646455, 1798916646455, '');
INSERT INTO fixture_v4.bird_outbox_tombstones VALUES ('5b881e61610c94e4a46e9812fb4019f6', 'canceled');
INSERT INTO fixture_v4.bird_outbox_version VALUES (4, 'ws_32vc549v2vny7wse6pcd03hx76', '65LGLM2LW4S6T4OJDUEFH62K3W', 9223372036854, 0);
ALTER TABLE ONLY fixture_v4.bird_outbox_addresses
    ADD CONSTRAINT bird_outbox_addresses_pkey PRIMARY KEY (hash, created_at, key);
ALTER TABLE ONLY fixture_v4.bird_outbox_api_keys
    ADD CONSTRAINT bird_outbox_api_keys_pkey PRIMARY KEY (hash);
ALTER TABLE ONLY fixture_v4.bird_outbox_deliveries
    ADD CONSTRAINT bird_outbox_deliveries_pkey PRIMARY KEY (message_id, recipient_id);
ALTER TABLE ONLY fixture_v4.bird_outbox_entries
    ADD CONSTRAINT bird_outbox_entries_pkey PRIMARY KEY (key);
ALTER TABLE ONLY fixture_v4.bird_outbox_lanes
    ADD CONSTRAINT bird_outbox_lanes_pkey PRIMARY KEY (name);
ALTER TABLE ONLY fixture_v4.bird_outbox_links
    ADD CONSTRAINT bird_outbox_links_pkey PRIMARY KEY (id, key);
ALTER TABLE ONLY fixture_v4.bird_outbox_pauses
    ADD CONSTRAINT bird_outbox_pauses_pkey PRIMARY KEY (name);
ALTER TABLE ONLY fixture_v4.bird_outbox_requests
    ADD CONSTRAINT bird_outbox_requests_pkey PRIMARY KEY (wire_key);
ALTER TABLE ONLY fixture_v4.bird_outbox_tallies
    ADD CONSTRAINT bird_outbox_tallies_pkey PRIMARY KEY (group_name, state, fate, id);
ALTER TABLE ONLY fixture_v4.bird_outbox_tasks
    ADD CONSTRAINT bird_outbox_tasks_pkey PRIMARY KEY (key, kind);
ALTER TABLE ONLY fixture_v4.bird_outbox_tombstones
    ADD CONSTRAINT bird_outbox_tombstones_pkey PRIMARY KEY (hash);
CREATE INDEX bird_outbox_deliveries_mark ON fixture_v4.bird_outbox_deliveries USING btree (mark) WHERE (mark <> ''::text);
CREATE INDEX bird_outbox_deliveries_unmatched ON fixture_v4.bird_outbox_deliveries USING btree (unmatched_at) WHERE (unmatched_at > 0);
CREATE INDEX bird_outbox_entries_chain ON fixture_v4.bird_outbox_entries USING btree (chain) WHERE (chain <> ''::text);
CREATE INDEX bird_outbox_entries_fate ON fixture_v4.bird_outbox_entries USING btree (group_name, fate, key) WHERE (fate <> ''::text);
CREATE INDEX bird_outbox_entries_group ON fixture_v4.bird_outbox_entries USING btree (group_name, state, key) WHERE (group_name <> ''::text);
CREATE INDEX bird_outbox_entries_state ON fixture_v4.bird_outbox_entries USING btree (state, state_since, key) WHERE ((state_since + 0) > 0);
CREATE INDEX bird_outbox_entries_wire ON fixture_v4.bird_outbox_entries USING btree (wire_key) WHERE ((state || ''::text) = 'pending'::text);
CREATE INDEX bird_outbox_requests_deadline ON fixture_v4.bird_outbox_requests USING btree (deadline) WHERE (deadline > 0);
CREATE INDEX bird_outbox_requests_paused ON fixture_v4.bird_outbox_requests USING btree (group_name, lane, step, pending, doubt_since, unread_since, ruling) WHERE (paused = 1);
CREATE INDEX bird_outbox_requests_queue ON fixture_v4.bird_outbox_requests USING btree (lane, step, priority, form, due_at, pending, doubt_since, unread_since, ruling) WHERE (paused = 0);
CREATE INDEX bird_outbox_requests_turn ON fixture_v4.bird_outbox_requests USING btree (lane, priority, form, group_name, due_at) WHERE (((paused + 0) = 0) AND ((step + 0) = 2));
CREATE INDEX bird_outbox_tasks_queue ON fixture_v4.bird_outbox_tasks USING btree (queue, due_at);
