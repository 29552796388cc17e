-- vary: /blog/ | /p/ | og/ | /bl.g/
select count(*) from events where url ~ '/blog/[0-9]+$';
