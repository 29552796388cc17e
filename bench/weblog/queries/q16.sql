SELECT eventdate, round(corr(windowclientwidth, resolutionwidth)::numeric, 3),
    round(avg(ln(windowclientheight))::numeric, 3) FROM hits GROUP BY 1 ORDER BY 1;
