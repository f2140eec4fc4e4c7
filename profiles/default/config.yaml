# Persistent workers. --executor local starts a process for each job instead.
executor: entrospace
scheduler: entrospace
# No rate limit; Snakemake's default is 100 jobs a second.
max-jobs-per-timespan: 1000000/1s
# One progress bar. --logger-entrospace-full prints Snakemake's own log.
logger: entrospace
# A file's name is a digest of all that decides it, so Snakemake's own records are not needed.
rerun-triggers: mtime
drop-metadata: true
# After a kill, the same command must finish the run. The workflow holds a lock of its own.
rerun-incomplete: true
nolock: true
