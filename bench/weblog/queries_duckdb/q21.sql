SELECT count(*) FROM hits WHERE regexp_matches(url, '/(auto|news)[a-z]*-[a-z]+/[0-9]+\?');
