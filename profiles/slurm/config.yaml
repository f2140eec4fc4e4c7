# snakemake --workflow-profile profiles/slurm, or entrospace study --profile slurm.
# Add your site's account and partition as default-resources: slurm_account, slurm_partition.
executor: slurm
jobs: 100
cores: 4
local-cores: 1
latency-wait: 60
# Each further attempt asks for four times the memory and the minutes.
retries: 2
# Most jobs take seconds, so one submission carries several.
groups:
  generate: recovery
  discretize: recovery
  mce: recovery
  score: recovery
  score_own: own
  experiment: experiments
group-components:
  recovery: 8
  own: 8
  experiments: 8
# As in profiles/default.
scheduler: greedy
logger: entrospace
rerun-triggers: mtime
drop-metadata: true
rerun-incomplete: true
nolock: true
