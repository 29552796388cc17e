select device, corr(duration,qty), regr_slope(amount,qty), count(*) from events group by 1 order by 1;
