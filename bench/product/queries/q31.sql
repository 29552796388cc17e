-- vary: e1234567 | e234567 | e34567 | e4567
select event_id, url, props from events where event_uuid=md5('e1234567')::uuid;
