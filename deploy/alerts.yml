# Prometheus alert rules. docs/operations.md says what to do about each.
groups:
  - name: shortlist
    rules:
      - alert: ShortlistDown
        expr: up{job="shortlist"} == 0
        for: 2m
        labels: {severity: page}
        annotations:
          summary: "{{ $labels.instance }} does not answer: run `shortlist status`."

      - alert: ShortlistFailing
        expr: >-
          sum(rate(shortlist_requests_total{service="gateway", code=~"UNAVAILABLE|INTERNAL|DEADLINE_EXCEEDED"}[5m]))
          / sum(rate(shortlist_requests_total{service="gateway"}[5m])) > 0.01
        for: 5m
        labels: {severity: page}
        annotations:
          summary: "{{ $value | humanizePercentage }} of calls fail: check the database and the feature service."

      - alert: ShortlistShedding
        expr: >-
          sum by (service) (rate(shortlist_requests_total{code="RESOURCE_EXHAUSTED"}[5m]))
          / sum by (service) (rate(shortlist_requests_total[5m])) > 0.01
        for: 5m
        labels: {severity: page}
        annotations:
          summary: "{{ $labels.service }} is overloaded: add workers or replicas."

      - alert: ShortlistDegraded
        expr: sum(rate(shortlist_lists_total{degraded="true"}[5m])) / sum(rate(shortlist_lists_total[5m])) > 0.05
        for: 5m
        labels: {severity: ticket}
        annotations:
          summary: "{{ $value | humanizePercentage }} of lists skip a stage: check the candidate and ranking services."

      - alert: ShortlistEmptyLists
        expr: sum(rate(shortlist_empty_lists_total[5m])) / sum(rate(shortlist_lists_total[5m])) > 0.9
        for: 5m
        labels: {severity: page}
        annotations:
          summary: "{{ $value | humanizePercentage }} of lists are empty: run `shortlist status`, and check the apps' filters."

      - alert: ShortlistSlow
        expr: >-
          histogram_quantile(0.99, sum by (le) (rate(shortlist_request_seconds_bucket{method="Recommend"}[5m]))) > 0.1
        for: 10m
        labels: {severity: ticket}
        annotations:
          summary: "Recommend takes {{ $value | humanizeDuration }} at p99: see which stage is slow on the dashboard."

      - alert: ShortlistNoModel
        expr: max(shortlist_model_version) == 0
        for: 30m
        labels: {severity: ticket}
        annotations:
          summary: "No model is active, so every read fails: import events and run `shortlist train`."

      - alert: ShortlistModelOld
        expr: time() - max(shortlist_model_timestamp_seconds) > 3 * 86400
        for: 30m
        labels: {severity: ticket}
        annotations:
          summary: "The active model is {{ $value | humanizeDuration }} old: check the trainer, and for a pinned version."

      - alert: ShortlistModelHeldBack
        expr: max(shortlist_model_held_back_version) > 0
        for: 30m
        labels: {severity: ticket}
        annotations:
          summary: "Version {{ $value }} was held back, so an older model serves: `shortlist status` says why."

      - alert: ShortlistNoEvents
        expr: time() - max(shortlist_last_event_timestamp_seconds) > 2 * 86400
        for: 30m
        labels: {severity: ticket}
        annotations:
          summary: "The newest event is {{ $value | humanizeDuration }} old: check whatever records or imports events."

      - alert: ShortlistUnknownUsers
        expr: >-
          sum(rate(shortlist_lists_total{method="Recommend", personalized="false"}[30m]))
          / sum(rate(shortlist_lists_total{method="Recommend"}[30m])) > 0.8
        for: 30m
        labels: {severity: ticket}
        annotations:
          summary: "{{ $value | humanizePercentage }} of lists are not personal: check that apps send the log's user ids."
