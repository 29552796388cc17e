-- vary: 4242 | 4243 | 98 | 195
select event_id, ts, type, url, props, tags from events where user_id=4242 order by ts, event_id;
