SELECT regionid, percentile_cont(0.5) WITHIN GROUP (ORDER BY length(url)), mode() WITHIN GROUP (ORDER BY
    traficsourceid) IS NULL FROM hits GROUP BY 1 ORDER BY 1 LIMIT 20;
