# Read by a plain `dagster dev` in this folder. Telemetry loads a script from outside, so it stays off.
telemetry: {enabled: false}
nux: {enabled: false}
concurrency: {runs: {max_concurrent_runs: 1}}
