groups:
  - name: gibbs
    rules:
      - alert: GibbsDown
        # By a metric of our own, since scrapers label their targets in many ways.
        expr: (count(gibbs_memory_budget_bytes) or vector(0)) == 0
        for: 1m
        labels: {severity: critical}
        annotations: {summary: No replica answers.}
      - alert: GibbsJobsFailing
        expr: sum(rate(gibbs_jobs_total{code="INTERNAL"}[10m])) > 0
        labels: {severity: warning}
        annotations: {summary: Jobs end with INTERNAL; the job log has the errors.}
      - alert: GibbsOverloaded
        expr: >-
          sum(rate(gibbs_jobs_total{code="RESOURCE_EXHAUSTED"}[5m]))
          / sum(rate(gibbs_jobs_total[5m])) > 0.1
        for: 10m
        labels: {severity: warning}
        annotations: {summary: Over a tenth of calls are refused; add replicas or raise the limits.}
      - alert: GibbsQueueSlow
        expr: histogram_quantile(0.9, sum by (le) (rate(gibbs_queue_wait_seconds_bucket[5m]))) > 30
        for: 10m
        labels: {severity: warning}
        annotations: {summary: A tenth of jobs wait over 30 seconds; add replicas.}
      - alert: GibbsCertificateExpiring
        expr: (min(gibbs_certificate_expiry_timestamp_seconds - time()) or vector(+Inf)) < 604800
        labels: {severity: warning}
        annotations: {summary: A certificate expires within a week.}
