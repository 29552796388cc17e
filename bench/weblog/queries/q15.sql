-- vary: 07-15 | 07-12 | 07-18 | 07-20
SELECT count(*) FROM (SELECT userid FROM hits WHERE eventdate < '2013-07-15' INTERSECT SELECT userid FROM hits
    WHERE eventdate >= '2013-07-15' EXCEPT SELECT userid FROM hits WHERE advengineid <> 0) s;
