select distinct on (user_id) user_id, ts, type, url from events order by user_id, ts desc;
