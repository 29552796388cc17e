SELECT eventdate, round(nullif(corr(windowclientwidth, resolutionwidth), 'NaN'), 3),
    round(avg(ln(windowclientheight)), 3) FROM hits GROUP BY 1 ORDER BY 1;
