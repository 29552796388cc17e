SELECT count(*) FROM hits a WHERE a.advengineid <> 0 AND EXISTS (SELECT 1 FROM hits b WHERE b.userid =
    a.userid AND b.url = a.url AND b.eventtime > a.eventtime);
