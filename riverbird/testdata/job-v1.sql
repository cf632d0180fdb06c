-- A job whose first run died after its send.
INSERT INTO river_job (kind, max_attempts, scheduled_at, args, metadata) VALUES (
	'bird_send', 25, '2000-01-01 00:00:00',
	jsonb('{"operation":{"version":1,"key":"welcome/1","method":"POST","path":"/v1/email/messages","content_type":"application/json","body":"eyJmcm9tIjoiaGVsbG9AeW91cmRvbWFpbi5jb20iLCJ0byI6WyJkZWxpdmVyZWRAbWVzc2FnZWJpcmQuZGV2Il0sInN1YmplY3QiOiJXZWxjb21lISIsImh0bWwiOiI8cD5UaGFua3MgZm9yIHNpZ25pbmcgdXAuPC9wPiIsInJlZmVyZW5jZSI6IndlbGNvbWUvMSJ9","sha256":"707b7b9ad706472a58f0ee0911f2bab4b5541850d8473b17c0a99247ad10ee02","created_at":"2000-01-01T00:00:00Z"}}'),
	jsonb('{"output":{"outcome":"unknown","note":{"version":1,"sending":true,"in_doubt_since":"2000-01-01T00:00:00Z","last_attempt":{"ending":"lost_answer","ended_at":"2000-01-01T00:00:00Z","running_until":"2000-01-01T00:00:30Z"}}}}')
);
