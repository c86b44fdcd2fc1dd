groups:
  - name: lookalike
    rules:
      - alert: LookalikeDown
        expr: up{job="lookalike"} == 0
        for: 2m
        annotations:
          summary: A replica does not answer.
      - alert: LookalikeStoreUnavailable
        expr: sum(rate(lookalike_errors_total{kind=~"StoreUnavailable|StoreFull|StoreReadOnly"}[2m])) > 0
        for: 3m
        annotations:
          summary: Prompt sets cannot be reached or written. The service's log has the cause.
      - alert: LookalikeOverloaded
        expr: sum(rate(lookalike_errors_total{kind="Overloaded"}[2m])) > 0
        for: 10m
        annotations:
          summary: Requests are being refused as overload. Add replicas.
      - alert: LookalikeFaults
        # The second half is for a fault that came before the first scrape.
        expr: >-
          sum by (instance) (increase(lookalike_errors_total{kind="Fault"}[10m])) > 0
          or sum by (instance) (lookalike_errors_total{kind="Fault"}) > 0
          and on (instance) time() - process_start_time_seconds < 600
        annotations:
          summary: Requests ended in an internal error. The service's log has the traceback.
