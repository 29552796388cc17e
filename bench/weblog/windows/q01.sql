-- lag and a running sum over one window.
SELECT count(*) FILTER (WHERE previous IS NULL OR eventtime - previous > interval '30 minutes') AS visits,
    sum(running_width) AS total, max(running_width) AS greatest
FROM (
    SELECT eventtime, lag(eventtime) OVER by_user AS previous, sum(resolutionwidth) OVER by_user AS running_width
    FROM hits
    WINDOW by_user AS (PARTITION BY userid ORDER BY eventtime, watchid)) windowed;
