SELECT count(DISTINCT url), count(DISTINCT userid) FROM hits;
