select count(*) from events where regexp_matches(url, '/blog/[0-9]+$');
