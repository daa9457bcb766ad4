groups:
  - name: mailfilter
    rules:
      - alert: MailfilterDown
        expr: up{job="mailfilter"} == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: The daemon does not answer, so mail is probably queueing. Run `mailfilter doctor`.

      - alert: MailfilterDegraded
        expr: mailfilter_trouble == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "There is trouble with {{ $labels.name }}. `mailfilter status` says what."

      - alert: MailfilterNextHopFailing
        # By stage, or a hop that takes every envelope and no content would look two-thirds healthy.
        expr: |
          max without (stage) (
            sum without (result) (rate(mailfilter_next_hop_results_total{result=~"failed|deferred"}[10m]))
            / sum without (result) (rate(mailfilter_next_hop_results_total[10m]))
          ) > 0.5
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: The next hop fails or defers most mail. The log has the cause.

      - alert: MailfilterUnscannedMail
        expr: |
          sum without (frontend, verdict, action) (rate(mailfilter_messages_total{verdict="unscanned"}[30m]))
          / sum without (frontend, verdict, action) (rate(mailfilter_messages_total[30m])) > 0.01
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Over 1 % of mail goes unscanned. Run `mailfilter status`.

      - alert: MailfilterLearningStalled
        expr: time() - mailfilter_learning_pass_timestamp_seconds > 900
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The learner cannot finish a round, so new labels are not read. Run `mailfilter doctor`.

      - alert: MailfilterTrainingStalled
        expr: |
          mailfilter_examples_untrained > 0
          and time() - (mailfilter_model_trained_timestamp_seconds > 0) > 3 * 3600
          unless max without (reason) (mailfilter_model_blocked) == 1
        for: 2h
        labels: {severity: warning}
        annotations:
          summary: New labels have waited hours for a model. `mailfilter status` shows the last training.

      - alert: MailfilterCorrectionsRising
        # Twice the rate of the week before, and enough corrections to be more than chance.
        expr: |
          mailfilter:corrections_per_message:ratio6h
            > 2 * avg_over_time(mailfilter:corrections_per_message:ratio6h[7d] offset 6h)
          and sum by (job) (increase(mailfilter_corrected_verdicts_total[6h])) >= 10
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: People correct our verdicts twice as often as usual. Check what was learned lately.

      - alert: MailfilterPluginFailing
        expr: increase(mailfilter_part_failures_total[15m]) >= 3
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.part }} keeps failing. The log has the cause, under `failures`."

      - alert: MailfilterDnsFailing
        # Some spammers' domains never answer, so a few failures are usual.
        expr: |
          sum without (result) (increase(mailfilter_dns_lookups_total{result=~"failed|silent|skipped"}[15m]))
          > 10 + 0.25 * sum without (result) (increase(mailfilter_dns_lookups_total{result!="cached"}[15m]))
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Many DNS look-ups fail, so senders go unverified. Run `mailfilter doctor`.

      - alert: MailfilterModelRefused
        expr: mailfilter_model_blocked{reason=~"held|refused"} == 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "A new model was {{ $labels.reason }}, and the old one stays. `mailfilter status` says why."

      - alert: MailfilterLabelsContradicted
        expr: mailfilter_examples_set_aside{reason="contradicted"} > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Some labels look wrong and are not learned. See `mailfilter examples list --set-aside`.

      - alert: MailfilterReloadRefused
        expr: mailfilter_last_reload_failed == 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: The config on disk was refused, and a restart would fail on it. Run `mailfilter doctor`.

      - alert: MailfilterProcessesDying
        expr: sum without (cause) (increase(mailfilter_restarts_total[30m])) >= 3
        labels: {severity: warning}
        annotations:
          summary: "A {{ $labels.role }} keeps being replaced. The log has the cause."

      - alert: MailfilterAccountCompromised
        expr: increase(mailfilter_compromised_messages_total[1h]) > 0
        labels: {severity: critical}
        annotations:
          summary: "An account has reached its hourly limit ({{ $labels.excess }}). The log names it, under `account`."

      - alert: MailfilterVirusesFound
        expr: increase(mailfilter_facts_total{fact="virus"}[1h]) > 0
        labels: {severity: warning}
        annotations:
          summary: "Mail carried a virus, and is only tagged unless you hold or reject spam. The log has it as reason `virus`."

      - alert: MailfilterOwnDomainFailing
        expr: increase(mailfilter_adjustments_total{name="forged-own-domain"}[1h]) >= 20
        labels: {severity: warning}
        annotations:
          summary: Mail in our own name fails to authenticate. If a service of ours sends it, add that to our SPF or DKIM.

      # Over the whole job, since in a cluster one host takes the corrections and others the mail.
      - record: mailfilter:corrections_per_message:ratio6h
        expr: |
          sum by (job) (rate(mailfilter_corrected_verdicts_total[6h]))
          / (sum by (job) (rate(mailfilter_messages_total[6h])) > 0)
