-- vary: auto|news | shop|kino | blog|maps | jobs|sale
SELECT count(*) FROM hits WHERE url ~ '/(auto|news)[a-z]*-[a-z]+/[0-9]+\?';
