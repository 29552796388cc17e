-- vary: {3,4} | {2,3} | {4,5} | {3,5}
SELECT count(*) FROM hits WHERE regexp_replace(url, '/[0-9]{3,4}\?', '') <> url;
