select max(ts), min(ts) from events;
