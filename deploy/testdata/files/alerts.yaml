groups:
  - name: sample
    rules:
      - alert: Sample
        expr: up == 0
        annotations:
          summary: "{{ $labels.job }} is down"
