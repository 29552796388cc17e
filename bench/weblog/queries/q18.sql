SELECT h.eventdate - f.since, count(DISTINCT h.userid) FROM hits h JOIN (SELECT userid, min(eventdate) AS
    since FROM hits GROUP BY 1) f USING (userid) GROUP BY 1 ORDER BY 1;
