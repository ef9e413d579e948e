"""Write proof files, for the jobs whose answers can have one."""
